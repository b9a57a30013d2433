"""Features for every pixel, for the models that label or score each one."""
