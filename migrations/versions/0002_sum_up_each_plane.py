"""Sum up the annotations of each plane"""

import json
from collections import defaultdict

import shapely
import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _sum_up_planes()
    op.add_column("annotation", sa.Column("baseline", sa.String()))
    op.add_column("annotation", sa.Column("to_plane", sa.Integer()))
    _forget_unchosen_border_rule()
    _build_on_uploaded_models()


def _build_on_uploaded_models() -> None:
    """A project that uses an uploaded model will refine it."""
    op.add_column("project", sa.Column("base_id", sa.Integer()))
    uploaded = "SELECT id FROM model_version WHERE uploaded"
    op.execute(f"UPDATE project SET base_id = model_id WHERE model_id IN ({uploaded})")


def _forget_unchosen_border_rule() -> None:
    """Rules that are all the former defaults were stored without a choice, so today's border rule applies."""
    database = op.get_bind()
    defaults = {"size": "equivalent_diameter", "weight": "number", "border": "keep"}
    for project_id, text in database.exec_driver_sql("SELECT id, measuring FROM project").all():
        measuring = json.loads(text)
        options = measuring.get("options", {})
        if {name: value for name, value in options.items() if value is not None} == defaults:
            del options["border"]
            database.exec_driver_sql(
                "UPDATE project SET measuring = ? WHERE id = ?", (json.dumps(measuring), project_id)
            )


def _sum_up_planes() -> None:
    """Replace the count and completeness of the open plane by those of every plane."""
    database = op.get_bind()
    last_id = database.scalar(sa.text("SELECT seq FROM sqlite_sequence WHERE name = 'image'"))
    with op.batch_alter_table("image", table_kwargs={"sqlite_autoincrement": True}) as image:
        image.add_column(sa.Column("by_plane", sa.JSON(), nullable=False, server_default="{}"))
        image.add_column(sa.Column("former_plane", sa.Integer(), nullable=False, server_default="0"))
        image.add_column(sa.Column("scene", sa.Integer()))
        image.add_column(sa.Column("pages", sa.String()))
        image.add_column(sa.Column("z_spacing", sa.Double()))
        image.add_column(sa.Column("time_step", sa.Double()))
        image.drop_column("outlines")
        image.drop_column("complete")
    # The table was made anew, and would hand out the ids of dropped images again.
    database.exec_driver_sql("DELETE FROM sqlite_sequence WHERE name = 'image'")
    database.exec_driver_sql("INSERT INTO sqlite_sequence VALUES ('image', ?)", (last_id or 0,))

    images: dict[int, dict] = defaultdict(lambda: defaultdict(lambda: {"outlines": 0, "complete": False}))
    for image_id, plane, count in database.exec_driver_sql(
        "SELECT image_id, coalesce(plane, 0), sum(kind = 'object' AND origin != 'rejected')"
        " FROM annotation GROUP BY 1, 2"
    ):
        images[image_id][plane]["outlines"] = count
    for image_id, plane, region, width, height in database.exec_driver_sql(
        "SELECT image_id, coalesce(annotation.plane, 0), geometry, width, height"
        " FROM annotation JOIN image ON image.id = image_id WHERE kind = 'complete'"
    ):
        if shapely.from_wkb(region).covers(shapely.box(0, 0, width, height)):
            images[image_id][plane]["complete"] = True
    for image_id, planes in images.items():
        database.exec_driver_sql("UPDATE image SET by_plane = ? WHERE id = ?", (json.dumps(planes), image_id))
