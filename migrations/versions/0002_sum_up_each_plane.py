"""Sum up the annotations of each plane"""

import json
from collections import defaultdict

import shapely
import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_COLOURS = "#22b39e", "#e02a00", "#96dc00", "#5560f0", "#eec4ff", "#c9a060", "#a03c64", "#aaffdd"
_MAX_CLASSES = 256


def upgrade() -> None:
    _sum_up_planes()
    op.add_column("annotation", sa.Column("baseline", sa.String()))
    op.add_column("annotation", sa.Column("to_plane", sa.Integer()))
    op.add_column("annotation", sa.Column("doubt", sa.Double()))
    op.add_column("annotation", sa.Column("class_doubt", sa.Double()))
    _list_classes()
    _forget_unchosen_border_rule()
    _build_on_uploaded_models()


def _build_on_uploaded_models() -> None:
    """A project that uses an uploaded model will refine it."""
    op.add_column("project", sa.Column("base_id", sa.Integer()))
    uploaded = "SELECT id FROM model_version WHERE uploaded"
    op.execute(f"UPDATE project SET base_id = model_id WHERE model_id IN ({uploaded})")


def _list_classes() -> None:
    """The class names of imported annotations become each project's classes."""
    op.add_column("project", sa.Column("classes", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("project", sa.Column("class_edits", sa.JSON()))
    op.add_column("model_version", sa.Column("finds_as", sa.String()))
    op.add_column("model_version", sa.Column("class_ids", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("annotation", sa.Column("class_id", sa.Integer()))
    for project_id in op.get_bind().scalars(sa.text("SELECT id FROM project")).all():
        _list_classes_of(project_id)
    with op.batch_alter_table("annotation") as annotation:
        annotation.drop_column("class_name")


def _list_classes_of(project_id: int) -> None:
    """Labels that are too many for classes, such as cell_1, cell_2 and so on, become the objects' names."""
    run, here = op.get_bind().exec_driver_sql, "image_id IN (SELECT id FROM image WHERE project_id = ?)"
    found = run(f"SELECT DISTINCT class_name FROM annotation WHERE {here}", (project_id,)).scalars()
    names = sorted(filter(None, found))
    if are_names := len(names) > _MAX_CLASSES:
        run(f"UPDATE annotation SET name = coalesce(name, class_name) WHERE {here}", (project_id,))
    ids = {} if are_names else {name: id for id, name in enumerate(names, 1)}
    for name, id in ids.items():
        run(f"UPDATE annotation SET class_id = ? WHERE class_name = ? AND {here}", (id, name, project_id))
    classed = """other LIKE '%"class_name": "%'"""
    for step_id in run(f"SELECT id FROM step WHERE {here} AND {classed}", (project_id,)).scalars().all():
        other = json.loads(run("SELECT other FROM step WHERE id = ?", (step_id,)).scalar_one())
        for state in filter(None, other.values()):
            state["class_id"] = ids.get(state["class_name"])
            if are_names:
                state |= {"name": state["name"] or state["class_name"], "class_name": None}
        run("UPDATE step SET other = ? WHERE id = ?", (json.dumps(other), step_id))
    classes = [
        {"id": id, "name": name, "colour": _COLOURS[(id - 1) % len(_COLOURS)]}
        | {"key": str(id) if id <= 9 and len(ids) > 1 else None}
        for name, id in ids.items()
    ]
    run("UPDATE project SET classes = ? WHERE id = ?", (json.dumps(classes), project_id))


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
