"""Result classes that TextAttack's loggers can render for any text.

TextAttack's own diff fails on text without letters and on `<SPLIT>`, and it escapes nothing. The
attack results have TextAttack's class names because its CSV logger records them.
"""

import html
from collections.abc import Sequence
from typing import Any, Self

from textattack import attack_results as stock
from textattack.goal_function_results import (
    ClassificationGoalFunctionResult,
    GoalFunctionResult,
    GoalFunctionResultStatus,
)
from textattack.shared import AttackedText
from textattack.shared.utils import (
    color_from_label,
    color_from_output,
    color_text,
    process_label_name,
)

from ..errors import ExampleError
from ..text.escaping import escape_for_spreadsheet, escape_for_terminal
from .attacked_text import get_field_spans, get_word_spans
from .patches import exclude_errors_from_summary


def _escape_text(text: str, color_method: str | None) -> str:
    if color_method == "html":
        return html.escape(text)
    return escape_for_terminal(text) if color_method == "ansi" else text


def _render_text(text: AttackedText, highlighted: set[int], color: str, method: str | None) -> str:
    """Return `text`, escaped for `method`, with the words at the `highlighted` indices colored."""
    fields, word_spans, content = get_field_spans(text), get_word_spans(text), text.text
    lines = []
    for name, (offset, end) in fields.items():
        title = color_text(_escape_text(name.capitalize(), method), ("bold", "underline"), method)
        pieces = [f"{title}: "] if len(fields) > 1 else []
        for span in sorted(word_spans[index] for index in highlighted):
            if offset <= span.start < end:
                pieces.append(_escape_text(content[offset : span.start], method))
                word = _escape_text(content[span.start : span.end], method)
                pieces.append(color_text(word, color, method))
                offset = span.end
        lines.append("".join([*pieces, _escape_text(content[offset:end], method)]))
    return "\n".join(lines)


class _EscapedAttackResult(stock.AttackResult):
    def _render_diff(self, method: str | None) -> tuple[str, str]:
        before, after = self.original_result, self.perturbed_result
        old, new = before.attacked_text, after.attacked_text
        index_map = new.attack_attrs["original_index_map"].tolist()
        kept = {i: j for i, j in enumerate(index_map) if j >= 0 and old.words[i] == new.words[j]}
        removed = set(range(old.num_words)) - kept.keys()
        added = set(range(new.num_words)) - set(kept.values())
        return (
            _render_text(old, removed, before.get_text_color_input(), method),
            _render_text(new, added, after.get_text_color_perturbed(), method),
        )

    def diff_color(self, color_method: str | None = None) -> tuple[str, str]:
        """Return both texts. For the CSV logger's methods, formulas are escaped."""
        old, new = self._render_diff(color_method)
        if color_method in (None, "file"):
            return escape_for_spreadsheet(old), escape_for_spreadsheet(new)
        return old, new

    def str_lines(self, color_method: str | None = None) -> list[str]:
        heading = self.goal_function_result_str(color_method)
        if isinstance(self, stock.FailedAttackResult | stock.SkippedAttackResult):
            original = self.original_result.attacked_text
            return [heading, _render_text(original, set(), "gray", color_method)]
        return [heading, *self._render_diff(color_method)]


class SuccessfulAttackResult(_EscapedAttackResult, stock.SuccessfulAttackResult):
    pass


class FailedAttackResult(_EscapedAttackResult, stock.FailedAttackResult):
    pass


class MaximizedAttackResult(_EscapedAttackResult, stock.MaximizedAttackResult):
    pass


class SkippedAttackResult(_EscapedAttackResult, stock.SkippedAttackResult):
    pass


class ErroredAttackResult(SkippedAttackResult):
    """An example that could not be attacked. `error` is the message of `exception`.

    It never counts toward the victim's robustness, and TextAttack's summary leaves it out.
    """

    def __new__(cls, *arguments: Any) -> Self:
        # Under --parallel, the process that logs the summary only unpickles results.
        exclude_errors_from_summary(ErroredAttackResult)
        return super().__new__(cls)

    def __init__(self, original_result: GoalFunctionResult, exception: ExampleError) -> None:
        super().__init__(original_result)
        self.exception = exception.with_traceback(None)
        self.error = str(exception)

    def goal_function_result_str(self, color_method: str | None = None) -> str:
        output = self.original_result.get_colored_output(color_method)
        marker = color_text("[ERROR]", "red", color_method)
        return f"{output} --> {marker} {_escape_text(self.error, color_method)}"


def wrap_attack_result(result: stock.AttackResult) -> stock.AttackResult:
    """Return `result` as the class of the same name in this module."""
    if isinstance(result, _EscapedAttackResult):
        return result
    if isinstance(result, stock.SkippedAttackResult):
        return SkippedAttackResult(result.original_result)
    classes = (SuccessfulAttackResult, FailedAttackResult, MaximizedAttackResult)
    result_class = next(cls for cls in classes if issubclass(cls, type(result)))
    return result_class(result.original_result, result.perturbed_result)


class AbstentionResult(GoalFunctionResult):
    """The original result of an example that ended in an error."""

    def __init__(self, goal: Any) -> None:
        status, truth = GoalFunctionResultStatus.SKIPPED, goal.ground_truth_output
        super().__init__(goal.initial_attacked_text, None, -1, status, 0, goal.num_queries, truth)

    def get_text_color_input(self) -> str:
        return "gray"

    get_text_color_perturbed = get_text_color_input

    def get_colored_output(self, color_method: str | None = None) -> str:
        return color_text("No answer", "gray", color_method)


class PredictionResult(ClassificationGoalFunctionResult):
    """A result that shows the victim's decision, which need not be its highest score."""

    # The victim's label names, which are shown if the data set has none.
    label_names: Sequence[str] = ()

    def __init__(self, attacked_text: AttackedText, prediction: Any, *arguments: Any) -> None:
        super().__init__(attacked_text, prediction.scores, *arguments)
        self.prediction = prediction

    def get_text_color_input(self) -> str:
        return self._describe_label(self.output)[1] if isinstance(self.output, int) else "blue"

    get_text_color_perturbed = get_text_color_input

    def get_colored_output(self, color_method: str | None = None) -> str:
        if isinstance(self.output, str):
            return color_text(_escape_text(self.output, color_method), "blue", color_method)
        indices = (self.output,) if isinstance(self.output, int) else self.output or ()
        labels = (f"{self._describe_label(i)[0]} ({self.raw_output[i]:.0%})" for i in indices)
        text = _escape_text(", ".join(labels) or "No label", color_method)
        return color_text(text, self.get_text_color_input(), color_method)

    def _describe_label(self, index: int) -> tuple[str, str]:
        """Return the name and the color that TextAttack shows for a label."""
        if not (names := self.attacked_text.attack_attrs.get("label_names") or self.label_names):
            return str(index), color_from_label(index)
        name = process_label_name(names[index])
        return name, color_from_output(name, index)
