"""DeepPlace: a placement learned by reinforcement.

Only `environment` and `training` import the extra `rl`. Placing needs NumPy alone.
"""
