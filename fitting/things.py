"""Things to furnish a scene with: library models in other colours and proportions, and home-made ones."""

import re
from dataclasses import dataclass, replace

import numpy as np

from intrinsic_gs_ns.scene.rotations import unit

from .furniture import Model
from .shapes import (
    Random,
    Shape,
    any_colour,
    box,
    cylinder,
    foliage,
    join,
    lathe,
    log_uniform,
    lump,
    noise,
    painted,
    rod,
)

_TREES = "acacia|tree$|pine|bush|beech|cypress|maple|blossom|poplar|ficus|bamboo"


@dataclass(frozen=True)
class Stock:
    models: list[Model]
    random: Random
    theme: np.ndarray
    """A colour that much of one scene shares, so that colour alone cannot tell things apart."""

    def colour(self) -> np.ndarray:
        if self.random.random() < 0.35:
            return np.clip(self.theme * self.random.uniform(0.75, 1.2), 0, 1)
        return any_colour(self.random)

    def paint(self, shape: Shape, bold: float = 0.3) -> Shape:
        return painted(shape, self.random, self.colour(), bold)

    def model(self, pattern: str = "", sizes: tuple[float, float] = (0, 99), but: str = "Doors") -> Shape:
        """A model whose category or name matches, and whose longest side is within `sizes`."""
        random = self.random
        fitting = [
            model
            for model in self.models
            if sizes[0] <= max(model.size) <= sizes[1]
            and re.search(pattern, text := f"{model.category} {model.name}", re.IGNORECASE)
            and not re.search(but, text)
        ]
        shape = fitting[random.integers(len(fitting))].shape().scaled(log_uniform(random, 0.85, 1.18, 3))
        colours = shape.colours.copy()
        if (luck := random.random()) < 0.5:
            # Each material keeps its place, and takes another colour.
            light = colours[:, :3].sum(axis=1, keepdims=True) + 0.05
            hues = np.round(colours[:, :3] / light * 3).astype(int) @ [1, 2, 4] % 4
            palette = np.array([self.colour() for _ in range(4)])[hues * (luck < 0.3)]
            colours[:, :3] = palette * (light / light.mean()) ** random.uniform(0.3, 1)
        if random.random() < 0.3:
            colours[:, :3] *= 1 + 0.15 * noise(shape.points, shape.size.max() / 6, random)[:, None]
        return replace(shape, colours=colours.clip(0, 1))

    def small(self, size: float) -> Shape:
        """Something for a table top, about this large."""
        random = self.random
        luck = random.random()
        if luck < 0.5:
            shape = self.model(sizes=(0.05, 0.7) if luck < 0.42 else (0.7, 6))
        elif luck < 0.62:
            shape = self.vessel()
        elif luck < 0.68:
            shape = self.sculpture()
        elif luck < 0.76:
            shape = self.paint(box(log_uniform(random, 0.25, 1, 3), random), 0.9)
        elif luck < 0.84:
            shape = self.paint(box([1, random.uniform(0.5, 1), log_uniform(random, 0.008, 0.2)], random), 0.9)
        elif luck < 0.89:
            shape = self.paint(cylinder(log_uniform(random, 0.02, 0.15), 1, random), 0.6).turned(np.pi / 2, 0)
        elif luck < 0.95:
            shape = self.paint(lump(log_uniform(random, 0.4, 1, 3), random), 0.5)
        else:
            shape = self.plant()
        if random.random() < 0.1:
            shape = shape.turned(np.pi / 2, random.integers(2))
        return shape.scaled(size / shape.size.max()).grounded()

    def vessel(self) -> Shape:
        """A vase, a bottle, a bowl or a stool."""
        random = self.random
        count, height = random.integers(3, 7), log_uniform(random, 0.3, 2)
        along = np.linspace(0, count - 1, 24)
        radii = np.interp(along, np.arange(count), random.uniform(0.12, 0.5, count))
        radii = np.convolve(np.pad(radii, 2, "edge"), np.ones(5) / 5, "valid")
        heights = along / along[-1] * height
        dip = height * random.choice([1, random.uniform(0.2, 0.9)])
        shape = self.paint(lathe([0, *radii, 0.7 * radii[-1], 0], [0, *heights, dip, dip], random), 0.5)
        shape.colours[:, 3] = random.choice([1, 1, 1, 0.4])
        return shape

    def lamp(self) -> Shape:
        random = self.random
        height, width = random.uniform(0.4, 1.7), random.uniform(0.1, 0.25)
        foot = self.vessel() if height < 0.8 else cylinder(0.5, 0.1, random)
        foot = self.paint(foot.scaled(min(random.uniform(0.2, 0.35), 0.6 * height) / foot.size.max()))
        shade = lathe([width, width * random.uniform(0.5, 1)], [height - 1.3 * width, height], random)
        pole = self.paint(cylinder(random.uniform(0.006, 0.02), height - 0.05, random))
        return join([foot, pole, self.paint(shade)], random)

    def table(self) -> Shape:
        """On legs, or on one thick foot."""
        random = self.random
        width, height = log_uniform(random, 0.4, 2.4), random.uniform(0.35, 0.8)
        depth, thickness = min(width, random.uniform(0.6, 1.2)), log_uniform(random, 0.015, 0.1)
        top = cylinder(0.5, 1, random) if random.random() < 0.6 else box([1, 1, 1], random)
        top = self.paint(top.scaled([width, depth, thickness])).moved([0, 0, height])
        top.colours[:, 3] = random.choice([1, 1, 1, 0.35])
        count = random.integers(1, 5)
        leg = self.vessel() if count < 3 else cylinder(1, 1, random)
        girth = depth * log_uniform(random, 0.15, 0.6) / (count if count > 2 else 1)
        leg = self.paint(leg.scaled(np.array([girth, girth, height]) / leg.size))
        turns = 2 * np.pi * np.arange(count) / count + (count == 4) * np.pi / 4
        places = (count > 1) * 0.35 * np.c_[width * np.cos(turns), depth * np.sin(turns), 0 * turns]
        return join([top, *(leg.moved(place) for place in places)], random)

    def cabinet(self) -> Shape:
        return self.paint(box(self.random.uniform([0.4, 0.3, 0.4], [2.2, 0.6, 1.1]), self.random))

    def plant(self) -> Shape:
        """In its pot, which may have pebbles in it and a saucer or stand under it."""
        random = self.random
        pot = self.vessel() if random.random() < 0.6 else self.paint(box([1, 1, 1], random))
        pot = pot.scaled(random.uniform([0.3, 0.3, 0.1], [0.8, 0.6, 0.45]) / pot.size)
        tree = self.tree() if random.random() < 0.35 else self.blossoms()
        parts = [pot, tree.scaled(1 / tree.size.max()).moved([0, 0, 0.7 * pot.size[2]])]
        if random.random() < 0.3:
            pebble = lump(np.full(3, random.uniform(0.03, 0.06)), random)
            spots = random.uniform([-0.3, -0.3, 0.9], [0.3, 0.3, 1], (20, 3)) * pot.size
            parts += [painted(pebble, random).moved(spot) for spot in spots]
        if random.random() < 0.3:
            stand = self.table() if random.random() < 0.5 else self.paint(cylinder(1, 1, random))
            stand = stand.scaled(
                [*pot.size[:2] * random.uniform(1, 1.5), random.uniform(0.03, 0.15)] / stand.size
            )
            parts.append(stand.grounded().moved([0, 0, -stand.size[2]]))
        return join(parts, random).grounded()

    def blossoms(self) -> Shape:
        """Branches that end in distinct flowers, fruit, leaves or pads."""
        random = self.random
        tips, wood, girth = [np.array([0, 0, random.uniform(0.1, 0.4)])], [], log_uniform(random, 0.012, 0.06)
        wood.append(rod(np.zeros(3), tips[0], girth, random))
        for number in range(random.integers(5, 45)):
            start = tips[random.integers(len(tips))]
            tips.append(
                start
                + unit(random.normal(size=3) + 3 * start * [1, 1, 0] + [0, 0, 0.6])
                * random.uniform(0.08, 0.25)
            )
            wood.append(rod(start, tips[-1], girth / (1.5 + number) ** 0.4, random))
        size = log_uniform(random, 0.04, 0.25) * np.array([1, 1, log_uniform(random, 0.2, 1)])
        bud = self.paint(lump(size, random) if random.random() < 0.6 else foliage(size, random), 0.6)
        if random.random() < 0.5:
            bud.colours[:, :3] = (0.3 + bud.colours[:, 1:2]) * [0.3, 0.45, 0.18]
        bud = bud.where(np.arange(len(bud.points)) < 2000)
        bud = replace(bud, area=3 * size[0] * (size[0] + size[2]) / 2)
        buds = [
            bud.turned(random.normal(0, 0.6), 0).turned(random.uniform(0, 7)).moved(tip - size * [0, 0, 0.4])
            for tip in tips[2:]
        ]
        return join([self.paint(join(wood, random), 0.1), *buds], random).grounded()

    def sculpture(self) -> Shape:
        """A body with limbs, or a frame of thin bars with a shelf."""
        random = self.random
        if random.random() < 0.35:
            size, girth = log_uniform(random, 0.35, 1, 3), log_uniform(random, 0.007, 0.025)
            feet = np.array([[1, 1, 0], [1, -1, 0], [-1, -1, 0], [-1, 1, 0]]) * size / 2
            bars = [rod(foot, foot + size * [0, 0, 1], girth, random) for foot in feet]
            for level in np.outer([random.choice([0.03, 0.3]), 1], size * [0, 0, 1]):
                bars += [rod(feet[n] + level, feet[n - 1] + level, girth, random) for n in range(4)]
            shelf = box(size * [1, 1, log_uniform(random, 0.03, 0.3)], random).moved(
                size * [0, 0, random.uniform(0.5, 0.95)]
            )
            return join([self.paint(join(bars, random), 0), self.paint(shelf)], random)
        colour, parts = self.colour(), [lump(log_uniform(random, 0.4, 1, 3), random)]
        for _ in range(random.integers(2, 7)):
            host = parts[random.integers(len(parts))]
            limb = (
                lump(log_uniform(random, 0.1, 0.7, 3), random)
                .turned(random.normal(0, 0.7), 0)
                .turned(random.uniform(0, 7))
            )
            parts.append(limb.moved(host.points[host.points[:3, 2].argmax()] - 0.05 * host.normals[0]))
        parts = [painted(part, random, colour if random.random() < 0.8 else None) for part in parts]
        return join(parts, random).grounded()

    def tree(self) -> Shape:
        random = self.random
        height = log_uniform(random, 1.5, 10)
        if random.random() < 0.15:
            shape = self.blossoms()
            return shape.scaled(height / shape.size.max())
        if random.random() < 0.4:
            shape = self.model(_TREES, (0.8, 99))
            return shape.scaled(height / shape.size.max())
        trunk, width = height * random.uniform(0, 0.5), height * random.uniform(0.4, 1)
        crown = foliage(np.array([width, width, height - trunk]), random).moved([0, 0, trunk])
        wood = cylinder(height * log_uniform(random, 0.008, 0.04), (trunk + height) / 2, random)
        return join([crown, painted(wood, random, np.array([0.3, 0.25, 0.2]), 0)], random)

    def building(self) -> Shape:
        """Wings under flat or pitched roofs. A small one is a hut, a tent or a caravan."""
        random = self.random
        walls, tiles, parts = self.colour(), any_colour(random), []
        size = log_uniform(random, 0.6, 1.6, 3) * [2, 1, 0.6]
        pitch, eaves = random.choice([0, 1, 1]) * random.uniform(0.2, 0.8), random.uniform(1, 1.2)
        for wing in range(random.choice([1, 1, 1, 2, 3])):
            body = painted(box(size, random), random, walls, 0.7)
            roof = box([*size[:2] * eaves, 0.03], random)
            inward = (size[:2] * eaves / 2 - abs(roof.points[:, :2])) * [random.choice([1, 99]), 1]
            roof.points[:, 2] += size[2] + pitch * inward.min(axis=1)
            whole = join([body.where(body.normals[:, 2] == 0), painted(roof, random, tiles, 0.15)], random)
            parts.append(
                whole.turned(wing * np.pi / 2).moved(
                    [*(wing > 0) * random.uniform(-0.5, 0.5, 2) * size[0], 0]
                )
            )
            size = size * random.uniform(0.7, 1.05, 3)
        return join(parts, random).grounded()

    def picture(self) -> Shape:
        """Facing -y."""
        random = self.random
        width, height = log_uniform(random, 0.3, 1.4) * random.uniform(0.7, 1.3, 2)
        slab = box([1, 1, 1], random) if random.random() < 0.75 else cylinder(0.5, 1, random)
        slab = slab.scaled([width, height, log_uniform(random, 0.015, 0.08)])
        canvas = painted(slab, random, bold=1)
        for _ in range(random.integers(4)):
            canvas.colours[noise(slab.points, width / 2, random) > 0.6, :3] = any_colour(random)
        if random.random() < 0.6:
            canvas.colours[(abs(slab.points[:, :2]) > 0.44 * slab.size[:2]).any(axis=1), :3] = self.colour()
        return canvas.turned(np.pi / 2, 0).grounded()

    def furniture(self) -> Shape:
        random = self.random
        luck = random.random()
        if luck < 0.3:
            return self.model("chair|sofa|couch|stool|bench|puff|bed$", (0.4, 3.2))
        if luck < 0.45:
            return self.model("table|desk|chest|dresser|bookcase|shelves|stand$|wardrobe", (0.4, 2.6))
        if luck < 0.7:
            return self.model(sizes=(0.45, 2.4), but="Doors|Vehicles|upper|Upper|Hood|hood")
        if luck < 0.92:
            return [self.table, self.table, self.lamp, self.plant, self.sculpture, self.cabinet][
                random.integers(6)
            ]()
        return self.small(random.uniform(0.35, 0.9))
