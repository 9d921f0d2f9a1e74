"""Every choice that affects a model. The browser's Advanced panel and the commands' options show these."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from edgewise.errors import InputError


class Settings(BaseModel):
    """The choices that, with the annotations, determine a model.

    Parameters
    ----------
    **fields
        Any of the fields, by keyword. `Settings.model_fields` describes each, and all have defaults.

    Examples
    --------
    >>> settings = edgewise.Settings(layout="filled", channels=[0, 2])
    >>> settings.method, settings.channels
    ('auto', (0, 2))
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        json_schema_extra={"description": "The choices that affect a model."},  # for HTTP, without Python
    )

    method: Literal["auto", "forest", "od-moe"] = Field(default="auto", description="The learner.")
    pretrained: Literal["auto", "on", "off"] = Field(
        default="auto",
        description="Whether SAM 2.1 refines the objects; auto uses it if the outlines show that it helps.",
    )
    selection: Literal["auto", "extended", "basic", "none"] = Field(
        default="auto", description="How tracings are snapped; none learns from them as drawn."
    )
    features: Literal["auto", "profile", "gabor", "contrast", "log-gabor", "dog"] = Field(
        default="auto",
        description="The papers' features: profile, gabor or contrast for selection and the forest; "
        "log-gabor or dog for OD-MoE.",
    )
    objects: Literal["auto", "watershed", "polar"] = Field(
        default="auto", description="How maps become objects."
    )
    layout: Literal["auto", "background", "filled"] = Field(
        default="auto", description="Whether objects sit on a background or fill the image."
    )
    channels: tuple[Annotated[int, Field(ge=0)], ...] | None = Field(
        default=None, min_length=1, description="Channels to learn from, counted from 0; all if not given."
    )
    seed: int = Field(default=0, ge=0, lt=2**32, description="Seed of every random choice.")
    theta: float | None = Field(
        default=None,
        ge=1e-3,
        le=1e3,
        description="Kernel width θ of sample selection; automatic if not given.",
    )
    drop_outliers: bool = Field(default=False, description="Selection leaves out rows that break ranks.")
    drop_flat: bool = Field(default=False, description="Selection leaves out rows that show no boundary.")
    row_contrast: float = Field(
        default=0, ge=0, le=10, description="Weight of contrast within a row in selection."
    )
    prune_features: bool = Field(default=False, description="The forest drops features of little importance.")
    expert: Literal["tree", "linear"] = Field(default="tree", description="The kind of OD-MoE's experts.")
    alpha: int = Field(default=0, ge=0, le=4, description="Exponent α of OD-MoE's synthesis filter.")

    @property
    def wants_sam(self) -> bool:
        """Whether SAM is tried. By default, the papers' methods stay as published.

        Examples
        --------
        >>> edgewise.Settings().wants_sam, edgewise.Settings(method="forest").wants_sam
        (True, False)
        """
        is_default = self.method == self.objects == "auto"
        return self.pretrained == "on" or (self.pretrained == "auto" and is_default)


_SELECTING = {"selection": ["basic", "extended"]}
_FOREST, _OD_MOE = {"method": ["forest"]}, {"method": ["od-moe"]}
_NEEDS = {
    **dict.fromkeys(["theta", "drop_outliers", "drop_flat", "row_contrast"], _SELECTING),
    **dict.fromkeys(["profile", "gabor", "contrast"], _FOREST | _SELECTING),
    **dict.fromkeys(["log-gabor", "dog", "expert", "alpha"], _OD_MOE),
    "prune_features": _FOREST,
}
"""For a setting, or a value of `features`: the choices that read it. One of them must be made."""


def described_settings() -> list[dict[str, Any]]:
    """Return what a form or a command's option needs to know of each setting."""
    return [
        {"name": name, "choices": value.get("enum"), "minimum": None, "maximum": None, **schema, **value}
        | {"needs": {key: _NEEDS[key] for key in (name, *value.get("enum", ())) if key in _NEEDS}}
        for name, schema in Settings.model_json_schema()["properties"].items()
        for value in schema.get("anyOf", [schema])[:1]
    ]


def misfits(settings: Settings) -> dict[str, InputError]:
    """Return the error for each setting that is off its default, though no chosen method reads it."""
    errors = {}
    for name, value in settings.model_dump(exclude_defaults=True).items():
        needs = _NEEDS.get(value if name == "features" else name, {})
        if needs and not any(getattr(settings, other) in values for other, values in needs.items()):
            ways = ", or ".join(f"{other} = {' or '.join(values)}" for other, values in needs.items())
            errors[name] = InputError(f"setting {name} = {value} has no effect without {ways}")
    return errors


def without_misfits(settings: Settings) -> Settings:
    """Return the settings with those that no chosen method reads back at their defaults."""
    return Settings(**settings.model_dump(exclude=set(misfits(settings))))


def choose_settings(settings: Settings | None, options: dict[str, object]) -> Settings:
    """Return the given or the default settings, with some fields replaced. All must fit the methods."""
    try:
        chosen = Settings.model_validate((settings or Settings()).model_dump() | options)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"setting {first['loc'][0]} = {first['input']!r}: {first['msg']}") from error
    for misfit in misfits(chosen).values():
        raise misfit
    return chosen
