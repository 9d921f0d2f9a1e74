"""The page's HTML, installed as `edgewise.templates`."""
