"""Rooms, table tops, yards and lone subjects, in which every surface has an exact label."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from .furniture import Model
from .shapes import (
    Random,
    Shape,
    any_colour,
    box,
    cylinder,
    foliage,
    log_uniform,
    lump,
    noise,
    painted,
    sheet,
)
from .things import Stock

_DENSE = 40_000


@dataclass
class Layout:
    stock: Stock
    half: np.ndarray
    """(2,) half the ground's width and depth."""
    ground: Callable[[np.ndarray], np.ndarray] = lambda points: np.zeros(len(points))
    """From (N, 3) points to the height of the ground under them."""
    objects: list[Shape] = field(default_factory=list)
    surfaces: list[Shape] = field(default_factory=list)
    """Background. The first is the ground."""
    obstacles: list[Shape] = field(default_factory=list)

    @property
    def random(self) -> Random:
        return self.stock.random

    def gap(self, shape: Shape, reach: float, but: Shape | None = None) -> float:
        """The distance to the nearest other thing, if that is under `reach`."""
        low, high = shape.bounds
        for other in self.objects + self.obstacles:
            if (
                other is not but
                and (other.bounds[0] < high + reach).all()
                and (other.bounds[1] > low - reach).all()
            ):
                reach = min(reach, other.tree.query(shape.points[:400], distance_upper_bound=reach)[0].min())
        return reach

    def add(self, shape: Shape, host: Shape | None = None) -> Shape | None:
        """Unless it would cut into something, or stand inside it."""
        low, high = shape.bounds
        if (np.maximum(-low[:2], high[:2]) > self.half + 0.02 * shape.size.max()).any():
            return None
        for other in self.objects + self.obstacles:
            shared = (np.minimum(high, other.bounds[1]) - np.maximum(low, other.bounds[0])).clip(0).prod()
            if other is not host and shared > 0.6 * min(shape.size.prod(), other.size.prod()):
                return None
        if self.gap(shape, least := 0.005 * shape.size.max(), host) < least:
            return None
        self.objects.append(shape)
        return shape

    def stand(self, shape: Shape, place: np.ndarray) -> Shape:
        point = np.array([[*place, 0]])
        return shape.moved([*place, self.ground(point)[0] - 0.005 * shape.size[2]])

    def drop(self, shape: Shape, spread: float = 1.0) -> Shape | None:
        for _ in range(5):
            turned = shape.turned(self.random.uniform(0, 7))
            if placed := self.add(self.stand(turned, self.random.uniform(-spread, spread, 2) * self.half)):
                return placed
        return None

    def push(self, shape: Shape, host: Shape, angle: float, aside: float = 0.0) -> Shape | None:
        """Slide it towards the host from one side, front first, until it is close or touches."""
        outward = np.array([-np.sin(angle), np.cos(angle)])
        middle = host.bounds[:, :2].mean(axis=0) + aside * np.array([outward[1], -outward[0]])
        distance = (np.linalg.norm(host.size[:2]) + np.linalg.norm(shape.size[:2])) / 2
        shape, wanted = shape.turned(angle), shape.size.max() * log_uniform(self.random, 0.008, 0.2)
        probe = replace(shape, points=shape.points[:400])
        for _ in range(6):
            distance -= max(
                self.gap(self.stand(probe, middle + distance * outward), distance / 2) - wanted, 0
            )
        return self.add(self.stand(shape, middle + distance * outward))

    def put_on(self, shape: Shape, host: Shape) -> Shape | None:
        level = host.points[:4000][host.normals[:4000, 2] > 0.97]
        shape, size = shape.turned(self.random.uniform(0, 7)), shape.size.max()
        for spot in level[self.random.integers(len(level), size=6)] if len(level) > 200 else ():
            placed = shape.moved(spot)
            corners = spot + 0.3 * shape.size * [[1, 1, 0], [1, -1, 0], [-1, 1, 0], [-1, -1, 0]]
            above = placed.points[:400][shape.points[:400, 2] > 0.5 * shape.size[2]]
            slack = 2 * np.sqrt(host.area / 4000)
            is_borne = (
                spot[2] > host.bounds[0, 2] + 0.3 * host.size[2] and host.tree.query(corners)[0].max() < slack
            )
            is_clear = not len(above) or host.tree.query(above)[0].min() > min(
                0.05 * size, 0.3 * shape.size[2]
            )
            if is_borne and is_clear and self.add(placed, host):
                return placed
        return None

    def row(self, shape: Shape, count: int) -> None:
        """Like things side by side."""
        angle, start = self.random.uniform(0, 7), self.random.uniform(-0.6, 0.6, 2) * self.half
        step = shape.size[0] * log_uniform(self.random, 1.03, 1.8) * np.array([np.cos(angle), np.sin(angle)])
        for number in range(count):
            self.add(self.stand(shape.turned(angle + self.random.normal(0, 0.03)), start + number * step))

    def scatter(self, make: Callable[[], Shape], count: int, crowding: float, spread: float = 1.0) -> None:
        for _ in range(count):
            luck, shape = self.random.random(), make()
            if luck < 0.06:
                self.row(shape, self.random.integers(2, 5))
            elif self.objects and luck < crowding:
                self.push(
                    shape, self.objects[self.random.integers(len(self.objects))], self.random.uniform(0, 7)
                )
            else:
                self.drop(shape, spread)

    def lay_ground(self, roughness: float = 0.0, wavelength: float = 1.0) -> None:
        """Flat, or with slopes and tufts of this height."""
        random, seed = self.random, self.random.integers(2**31)
        self.ground = lambda points: (
            roughness * noise(points * [1, 1, 0], wavelength, np.random.default_rng(seed))
        )
        ground = self.stock.paint(sheet(*2 * self.half, random, 2 * _DENSE), 0.6)
        if roughness:
            grass = noise(ground.points, self.half.max(), random) > random.uniform(-2, 1.5)
            ground.colours[grass, :3] = np.array([0.33, 0.42, 0.2]) * log_uniform(random, 0.7, 1.3, 3)
            ground.colours[:, :3] *= 1 + random.uniform(0, 0.25) * random.normal(size=(len(grass), 1))
            tufts = grass * random.random(len(grass)) * self.half.max() * log_uniform(random, 0.001, 0.02)
            ground.points[:, 2] = self.ground(ground.points) + tufts
            ground.normals[grass] += random.normal(0, random.uniform(0, 0.8), (grass.sum(), 3))
        self.surfaces.append(ground)

    def lay_mat(self, thickness: float) -> None:
        """A rug, a mat or a road is part of the ground."""
        ground, random = self.surfaces[0], self.random
        offsets = ground.turned(random.choice([0, random.uniform(0, 7)])).points[:, :2] / self.half
        offsets = (offsets - random.uniform(-0.4, 0.4, 2)) / log_uniform(random, 0.15, 1.2, 2)
        inside = np.linalg.norm(offsets, random.choice([2, np.inf]), axis=1) < 1
        ground.colours[inside] = self.stock.paint(ground, 0.8).colours[inside]
        ground.points[inside, 2] += thickness


def room(stock: Stock) -> Layout:
    random = stock.random
    layout = Layout(stock, log_uniform(random, 1.3, 4) * random.uniform(0.8, 1.25, 2))
    layout.lay_ground()
    if random.random() < 0.6:
        layout.lay_mat(random.uniform(0, 0.025))
    height, paint, is_closed = random.uniform(2.3, 3.2), stock.colour(), random.random() < 0.35
    sides = [side for side in range(4) if is_closed or random.random() < 0.65]
    for side in sides:
        _build_wall(layout, side, height, paint)
    if is_closed:
        ceiling = painted(sheet(*2 * layout.half, random), random, paint, 0.1)
        layout.surfaces.append(ceiling.turned(np.pi, 0).moved([0, 0, height]))
        for _ in range(random.integers(3)):
            size = [log_uniform(random, 0.3, 2), log_uniform(random, 0.12, 0.8), height]
            pier = painted(box(size, random), random, paint if random.random() < 0.6 else None)
            pier = pier.where(pier.normals[:, 2] == 0).turned(random.integers(2) * np.pi / 2)
            layout.obstacles.append(pier.moved([*random.uniform(-0.7, 0.7, 2) * layout.half, 0]))
    if random.random() < 0.4:
        lamp = stock.model("hanging light|pendant|chandelier|ceiling")
        layout.add(lamp.moved([*random.uniform(-0.4, 0.4, 2) * layout.half, height - lamp.size[2]]))
    if random.random() < 0.55:
        table = (
            stock.table()
            if random.random() < 0.5
            else stock.model("table$", (0.8, 2.6), "Doors|Football|Pool")
        )
        if placed := layout.drop(table, 0.4):
            chair, count = stock.model("chair$|stool", (0.45, 1.2)), random.integers(2, 9)
            for angle in 2 * np.pi * np.arange(count) / count + random.uniform(0, 7):
                layout.push(chair, placed, angle)
    area = 4 * layout.half.prod()
    for side in random.choice(sides or [0], int(np.sqrt(area) * random.uniform(0.4, 1.4))):
        layout.add(_at_wall(layout, stock.furniture(), side, 0, log_uniform(random, 0.01, 0.2)))
    layout.scatter(stock.furniture, int(area * random.uniform(0.1, 0.35)) + 1, 0.45)
    layout.scatter(lambda: stock.small(random.uniform(0.2, 0.6)), random.choice([0, 1, 2, 8]), 0.7)
    for host in layout.objects.copy():
        for _ in range(random.choice([0, 1, 2, 4]) * (host.size[2] < 1.3)):
            small = stock.lamp() if random.random() < 0.15 else stock.small(log_uniform(random, 0.14, 0.5))
            layout.put_on(small.scaled(min(1, 0.7 / small.size.max())), host)
    for side in random.choice(sides, random.integers(6)) if sides else ():
        hung = stock.picture() if random.random() < 0.75 else stock.small(random.uniform(0.3, 0.6))
        layout.add(_at_wall(layout, hung, side, random.uniform(0.8, 1.5), 0.003))
    return layout


def _at_wall(layout: Layout, shape: Shape, side: int, height: float, gap: float) -> Shape:
    """With its back to the wall."""
    along, across = np.roll(layout.half, side)
    place = [
        layout.random.uniform(-1, 1) * max(along - shape.size[0] / 2, 0),
        across - shape.size[1] / 2 - gap,
    ]
    return shape.moved([*place, height]).turned(side * np.pi / 2)


def _build_wall(layout: Layout, side: int, height: float, paint: np.ndarray) -> None:
    """With panels, skirting, doors, pillars and curtains, none of which is an object."""
    random, (along, across) = layout.random, np.roll(layout.half, side)
    wall = painted(sheet(2 * along, height, random, _DENSE), random, paint, 0.2).turned(np.pi / 2, 0)
    wall = wall.moved([0, across, height / 2])
    x, z = wall.points[:, 0], wall.points[:, 2]
    if random.random() < 0.5:
        wall.points[z < 0.1, 1] -= 0.015
        wall.colours[z < 0.1, :3] = layout.stock.colour()
    for _ in range(random.integers(4)):
        middle, width = random.uniform(-along, along), random.uniform(0.2, 0.9)
        inside = (abs(x - middle) < width) & (z < random.choice([2.05, 9, 9]))
        folds = random.choice([0, 0, 0.03]) * np.sin(x[inside] * random.uniform(15, 50))
        wall.points[inside, 1] += random.uniform(-0.02, 0.08) + folds
        if random.random() < 0.6:
            wall.colours[inside] = layout.stock.paint(wall).colours[inside]
        if random.random() < 0.15:
            wall.colours[inside, 3] = 0
    wall.colours[z > 0.9 * height, 3] = 1
    layout.surfaces.append(wall.where(wall.colours[:, 3] > 0).turned(side * np.pi / 2))
    if random.random() < 0.3:
        pillar = painted(
            box([log_uniform(random, 0.2, 1.6), log_uniform(random, 0.15, 1), height], random), random, paint
        )
        layout.obstacles.append(_at_wall(layout, pillar, side, 0, 0))


def table_top(stock: Stock) -> Layout:
    random = stock.random
    layout = Layout(stock, random.uniform(0.25, 0.7) * random.uniform(0.8, 1.25, 2))
    layout.lay_ground()
    if random.random() < 0.3:
        layout.lay_mat(0.001)
    count, size = random.integers(3, 20), log_uniform(random, 0.1, 0.2)
    layout.scatter(
        lambda: stock.small(size * log_uniform(random, 0.5, 2.2)), count, random.uniform(0.1, 0.9), 0.8
    )
    for _ in range(random.choice([0, 0, 0, 4])):
        pen = stock.paint(cylinder(log_uniform(random, 0.02, 0.05), 1, random), 0.6).turned(np.pi / 2, 1)
        hosts = layout.objects[-2:]
        if hosts:
            layout.push(
                pen.scaled(1.3 * size).grounded(), hosts[random.integers(len(hosts))], random.uniform(0, 7)
            )
    for host in layout.objects[: random.integers(7)]:
        layout.put_on(stock.small(host.size.max() * random.uniform(0.25, 0.8)), host)
    _surround(layout)
    return layout


def subject(stock: Stock) -> Layout:
    random = stock.random
    makers = [
        stock.furniture,
        stock.model,
        stock.model,
        stock.plant,
        stock.plant,
        lambda: stock.small(1),
        lambda: stock.small(1),
    ]
    shape = [*makers, lambda: stock.model("Characters|Vehicles|plant")][random.integers(8)]()
    shape = shape.scaled(1 / shape.size.max())
    layout = Layout(stock, np.full(2, np.linalg.norm(shape.size[:2]) / 2 * log_uniform(random, 1.1, 3.5)))
    layout.lay_ground(random.choice([0, 0, 0.015]), 2)
    if random.random() < 0.3:
        layout.lay_mat(0.003)
    layout.objects.append(layout.stand(shape, np.zeros(2)))
    layout.scatter(lambda: stock.small(log_uniform(random, 0.1, 0.5)), random.choice([0, 0, 0, 1, 3]), 0.5)
    if random.random() < 0.2:
        layout.put_on(stock.small(log_uniform(random, 0.08, 0.3)), layout.objects[0])
    if random.random() < 0.4:
        ground = layout.surfaces[0]
        layout.surfaces[0] = ground.where(np.linalg.norm(ground.points[:, :2], axis=1) < layout.half[0])
    else:
        _surround(layout)
    return layout


def _surround(layout: Layout) -> None:
    """The ground may be a table's top, with a cloth that hangs down, a floor, and blurred things around."""
    random, reach = layout.random, layout.half.max()
    drop = reach * random.uniform(0.4, 1.5) * (random.random() < 0.6)
    if drop:
        skirt = box([*2 * layout.half, drop * random.choice([0.05, 0.1, 0.5, 1])], random)
        skirt = painted(skirt.where(skirt.normals[:, 2] == 0), random, layout.surfaces[0].colours[0, :3], 0.1)
        layout.surfaces.append(skirt.moved([0, 0, -skirt.size[2]]))
    if random.random() < 0.55:
        floor = layout.stock.paint(sheet(7 * reach, 7 * reach, random), 0.6).moved(
            [0, 0, -drop - 0.003 * reach]
        )
        layout.surfaces.append(floor.where((abs(floor.points[:, :2]) > 0.9 * layout.half).any(axis=1)))
        for angle in random.uniform(0, 7, random.integers(4)):
            thing = layout.stock.furniture()
            thing = thing.scaled(1.4 * reach / thing.size.max()).moved([0, 2.6 * reach, -drop]).turned(angle)
            if layout.gap(thing, 0.1 * reach) >= 0.1 * reach:
                layout.objects.append(thing)


def outdoors(stock: Stock) -> Layout:
    """From a garden to a drone's view of a village."""
    random = stock.random
    reach = log_uniform(random, 4, 35)
    layout = Layout(stock, reach * random.uniform(0.8, 1.25, 2))
    layout.lay_ground(reach * log_uniform(random, 0.001, 0.025), reach * random.uniform(1, 3))
    for _ in range(random.integers(4)):
        layout.lay_mat(random.uniform(-0.08, 0.08))
    for _ in range(random.choice([0, 1, 2, 4])):
        _build_border(layout)

    def building() -> Shape:
        return stock.building().scaled(log_uniform(random, 1.3, max(1.5, reach / 4)))

    def vehicle() -> Shape:
        return stock.model("Vehicles", (1.5, 7))

    def ornament() -> Shape:
        luck = random.random()
        if luck < 0.55:
            return stock.model("Exterior|Characters|street|lamppost|park light|lantern", (0.6, 8))
        return (
            stock.small(random.uniform(0.6, 2))
            if luck < 0.8
            else stock.paint(lump(random.uniform(0.6, 3, 3), random))
        )

    def tree() -> Shape:
        shape = stock.tree()
        return shape.scaled(min(1, 0.7 * reach / shape.size.max()))

    for make, most in ((building, reach / 3), (vehicle, reach / 3), (tree, 1.5 * reach), (ornament, 10)):
        layout.scatter(make, random.integers(int(most) + 1), 0.35)
    for _ in range(random.integers(4) * (reach < 12)):
        plinth = (
            box(random.uniform(0.5, 1.2, 3), random) if random.random() < 0.7 else cylinder(0.4, 1, random)
        )
        if placed := layout.drop(stock.paint(plinth, 0.1)):
            layout.put_on(stock.small(random.uniform(0.5, 1.2)), placed)
    return layout


def _build_border(layout: Layout) -> None:
    """A low wall, a terrace with steps, or a hedge."""
    random, reach = layout.random, layout.half.min()
    size = np.array([reach * random.uniform(0.8, 1.8), random.uniform(0.25, 1.5), random.uniform(0.2, 1.5)])
    if random.random() < 0.35:
        border = foliage(size + np.array([0, 0.5, 0.3]), random)
    else:
        border = layout.stock.paint(box(size, random))
        if random.random() < 0.4:
            border.points[:, 1] += np.floor(border.points[:, 2] / 0.17) * 0.3
    border = border.moved([0, reach * random.uniform(0.3, 0.9), 0]).turned(random.integers(4) * np.pi / 2)
    border.points[:, 2] += layout.ground(border.points)
    layout.obstacles.append(border)


def compose(models: list[Model], random: Random, *, lone: bool = False) -> Layout:
    arrange = random.choice([room, table_top, subject, outdoors], p=[0.4, 0.22, 0.2, 0.18])
    return (subject if lone else arrange)(Stock(models, random, any_colour(random)))
