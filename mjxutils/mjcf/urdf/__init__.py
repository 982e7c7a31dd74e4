"""Loads URDF files with the parts that MuJoCo's parser would drop or fail on."""
