"""Runs the migrations in one transaction, so that a kill leaves the database as it was."""

from alembic import context
from sqlalchemy import URL, NullPool, create_engine

from edgewise.webapp.tables import Moment, Project

database = context.config.attributes.get("database") or context.get_x_argument(as_dictionary=True)["database"]

# Foreign keys stay off on this connection: altering a table drops it, which would take its children along.
engine = create_engine(URL.create("sqlite", database=str(database)), poolclass=NullPool)
with engine.begin() as connection:
    connection.exec_driver_sql("BEGIN IMMEDIATE")
    context.configure(
        connection=connection,
        target_metadata=Project.metadata,
        render_as_batch=True,
        render_item=lambda _, item, __: "sa.DateTime()" if isinstance(item, Moment) else False,
    )
    context.run_migrations()
    if connection.exec_driver_sql("PRAGMA foreign_key_check").first():
        raise RuntimeError("the migration broke a foreign key, and was rolled back")
