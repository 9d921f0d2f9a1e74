"""A held-out score in plain words."""

from typing import Literal

from edgewise.guidance.checked_score import CheckedScore
from edgewise.guidance.held_out import FEWEST, Score

Verdict = Literal["too_few", "pending", "helps", "levelled", "good"]

_ENOUGH_TO_TELL = 15
_MOST_FOUND, _FEW_FALSE = 0.9, 0.1  # shares of the checked objects, and of the proposed ones
_ENOUGH_TO_STOP = 30


def headline(score: Score | None) -> str:
    """The score in one line, such as "18 of 20 traced objects found"."""
    if score is None:
        return "No score yet"
    found = f"{score.found} of {score.tested} traced objects found"
    if score.checked is None:
        return found
    return f"{found}; {score.false_objects} of {score.checked} false in complete regions"


def advise(score: Score | None, traced: int) -> tuple[Verdict, str]:
    """A verdict and a sentence on whether more tracing helps, from the score and the outlines' count."""
    if traced < FEWEST:
        return "too_few", f"Trace {FEWEST - traced} more, so that some can be held back to test the model on."
    if score is None:
        return "pending", "The model is tested on objects that it has not seen whenever you pause."
    if score.tested < _ENOUGH_TO_TELL:
        return "helps", f"Keep tracing: {score.tested} objects are too few to tell how good the model is."
    if score.share >= _MOST_FOUND:
        if score.checked is None:
            return (
                "good",
                "It finds most objects like those you traced. Only a spot check shows what it misses.",
            )
        if (score.false_objects or 0) <= _FEW_FALSE * score.checked:
            return "good", "It finds what you trace, and little else. Check the result in the Measure tab."
        return "helps", "It finds what you trace, but other things too. Draw background strokes over those."
    gain = score.found - score.found_with_half
    if gain >= max(2, 0.04 * score.tested):
        return "helps", f"More tracing still helps: with half as many outlines it found {gain} fewer."
    if score.tested < _ENOUGH_TO_STOP:
        return "helps", "Keep tracing, most of all the kinds of object that the model gets wrong."
    return "levelled", (
        "More of the same is unlikely to help: half as many outlines did about as well. "
        "Trace objects of another kind, or correct the remaining proposals by hand."
    )


def checked_advice(score: CheckedScore) -> tuple[Verdict, str]:
    """The verdict and advice from the spot checks, which outweigh what the tracings show."""
    if score.objects < _ENOUGH_TO_TELL:
        return (
            "helps",
            f"Check more frames: {score.objects} objects are too few to tell how good the model is.",
        )
    if score.found < _MOST_FOUND * score.objects:
        return "helps", "It misses or misshapes objects. Trace more of the kinds that you had to correct."
    if score.false_objects > _FEW_FALSE * score.proposed:
        return "helps", "It finds the objects, but other things too. Draw background strokes over those."
    return "good", "In random frames it finds nearly every object, and little else."
