"""The page's scripts and styles, installed as `edgewise.static`."""
