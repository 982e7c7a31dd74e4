"""A scene with a contact of each kind, and every way to read them."""

import mjxutils as mxu

# A stool on a foot of each condim, with a leg in the air and a ball on its seat.
STOOL = """<geom name="floor" type="plane" size="2 2 1" condim="1"/>
<body name="stool" pos=".3 0 .099" euler="0 0 30"><freejoint/>
  <geom name="a" size=".1" pos=".3 0 0" condim="1"/>
  <geom name="b" size=".1" pos="0 .3 0" condim="3"/>
  <geom name="c" size=".1" pos="-.3 0 0" condim="4" friction="1 .1"/>
  <body name="leg" pos="0 -.3 0"><geom name="d" size=".1" condim="6" friction="1 .1 .1"/></body>
  <body name="raised" pos="0 0 .3"><geom name="seat" size=".1"/></body>
</body>
<body name="ball" pos=".31 0 .597"><freejoint/><geom size=".1"/></body>"""
SETS = [
    (("stool", "subtree"), {}),
    (("stool", "body", "floor", "geom"), {}),
    ((["a", "b", "c", "d", "seat"], "geom"), {"each": True}),
    ((["leg", "raised"], "body", ["world"]), {"each": True}),
    ((["ball", "raised"], "body"), {}),
]


def readings(lib, m, d):
    return [
        (
            lib.is_touching(m, d, *sets, **options),
            lib.get_center_of_pressure(m, d, *sets, **options),
            [lib.get_contact_wrench(m, d, *sets, **options, ref=ref) for ref in mxu.SUPPORTED_REFS],
        )
        for sets, options in SETS
    ]
