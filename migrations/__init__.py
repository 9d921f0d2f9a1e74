"""The database's migrations, installed as `edgewise.migrations`."""
