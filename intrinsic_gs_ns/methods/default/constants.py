"""The default method's hand-set numbers. Every decision about objects is fitted: see `scorer`.

The weights were fitted to the evidence that these numbers give, so refit after changing any.
"""

# Views
FEWEST_VIEWS, WORTH_A_VIEW = 44, 1650
"""Gaussians count by their squared worth, which is lower in a denser capture of the same things."""
LEAST_ALPHA = 0.06
"""Gaussians are drawn out to this opacity."""

# Patches
LEAST_PIXELS, LEAST_OPACITY = 0.8, 0.05
"""Of a Gaussian that counts as surface."""
NEIGHBOURS = 8
COLOUR_BANDWIDTH, NORMAL_BANDWIDTH = 0.08, 0.6
DISTANCE_DECAY = 1.5
"""Of an affinity, over the squared reach of the denser of its two Gaussians' neighbourhoods."""
LEAST_RESOLUTION, GAUSSIANS_A_RESOLUTION = 110, 2400
"""Leiden's resolution grows with the surface, so that a patch holds some dozens of Gaussians."""
NEAR_PATCHES = 4
"""Each patch borders so many nearest ones whether or not they touch, since a thin pole may not show."""

# Borders
STEP, RISE = 4.0, 16.0
"""In pixel widths: the step in depth, and the whole rise, at which contact is half believed."""
CONTRAST = 36.0
"""Of 255: the step in colour at which two sides are a quarter alike."""

# Motion
TIMES, ANCHORS = 13, 4
"""Each patch is followed through so many times, by so many of its Gaussians."""
MOVING = 0.7
"""The travel from which a region counts as moving: about twice what noise explains."""

LEAST_STRAIN, STRAIN_ODDS = 0.7, 10.0
"""A border that is torn apart over time loses so many log-odds for each unit of strain beyond the least."""
RIGID, RIGID_ODDS = 0.02, 3.0
"""Moving regions are one body, however far apart, if their distance changes by this share of their swing."""

# Merging
BARS = (2.0, 1.25, 0.6, 0.0, -0.5, -1.0, -1.5, -2.2, -3.0, -4.5, -6.5, -9.0, float("-inf"))
"""Merges wait until the bar has fallen to their log-odds."""
FEW_MERGES = 0.04
"""The bar falls once a round merges under this share of the regions."""
EARLY_SHARE = 0.15
"""One network judges alone until the regions are down to this share of the patches."""
MOST_GROWTH = 0.3
"""A region takes several neighbours in one round only while they add less than this share."""
PLAIN_ODDS = 2.5
"""Likelier merges are all made at once. Scoring them afresh would double the time, and gain nothing."""
CUT_POWER, CUT_SIZE_POWER = 2.0, 0.3
"""The cut has the greatest sum of score ** CUT_POWER * patches ** CUT_SIZE_POWER."""
WHOLENESS_ODDS = 8.0
"""Where up is in doubt, each way gains this times the logarithm of that sum."""
SUBJECT_FAVOUR = 30.0
"""An object's term gains this times its squared share of the scene: what fills a capture is one thing."""
SURE_ODDS, UNLIKELY_ODDS = 1.5, -0.7
"""The cut keeps a merge that was sure, and ends at none that was unlikely."""
DOUBTED_ODDS, DOUBT_STEEPNESS = -1.0, 2.0
"""A node's term about halves if it holds a merge of two large parts at these log-odds."""
SCRAP_SHARE, SCRAP_SIZE, HOST_SCORE = 0.4, 0.3, 0.5
"""A scrap's share of affinity to its host passes its own score by this much. It is this small beside it."""
CRUMB_PATCHES, CRUMB_SIZE = 3, 1 / 30
"""A crumb has so few patches. It joins an object only if it is this small beside it."""
SCRAP_HEIGHT = -0.1
"""The granularity at which a scrap comes off again."""
OBJECT_SCORE, OBJECT_FAVOUR = 0.1, 3.0
"""A segment that scores less is no object. Losing an object is so much worse than keeping a piece of wall.

That fades with the segment's share of the scene, since keeping a whole room spoils every export.
"""
ODDS_A_STEP = 2.5
"""One step of granularity, in log-odds."""

# Labels
HIDDEN_SHARE = 0.02
"""A Gaussian is hidden if less of it shows."""
CLAIM_CELLS = 2
"""How far around its volume an object takes what is drawn within its outline, in 28ths of its diagonal."""
