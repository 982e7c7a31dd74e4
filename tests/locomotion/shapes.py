"""The attributes of a geom of each shape, and the assets that they use."""

import numpy as np

RELIEF = " ".join(map(str, np.random.default_rng(0).uniform(size=35).round(2)))
ASSETS = f"""<asset><hfield name="h" nrow="5" ncol="7" size=".5 .4 .3 .1" elevation="{RELIEF}"/>
  <mesh name="ring" builtin="supertorus" params="8 .4 1 1" scale=".4 .3 .3"/></asset>"""
SHAPES = {
    **{
        x: f'type="{x}" size=".3 .2 .4"'
        for x in ("sphere", "capsule", "ellipsoid", "cylinder", "box")
    },
    "plane": 'type="plane" size="0 0 1"',
    "hfield": 'type="hfield" hfield="h"',
    "mesh": 'type="mesh" mesh="ring"',
}
