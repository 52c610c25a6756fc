"""The goal function that applies a `Task` to the decisions of a `Victim`."""

import copy
from typing import Any, Self

from textattack.goal_function_results import GoalFunctionResult
from textattack.goal_functions import ClassificationGoalFunction, GoalFunction
from textattack.shared import AttackedText

from ..text.columns import Text
from ..text.labels import select_descriptive_labels
from ..textattack_compat.goal_function import ObjectGoalFunction
from ..textattack_compat.results import PredictionResult
from ..victims.adapter import adapt_victim
from ..victims.base import Victim
from ..victims.prediction import Output, Predict, Prediction
from ..victims.stock_goals import review_results, validate_stock_goal
from .base import Task


class TaskGoalFunction(ObjectGoalFunction):
    """Succeeds when the victim's own decision is wrong. Its scores only guide the search.

    `options` are those of TextAttack's `GoalFunction`.
    """

    def __init__(self, task: Task, victim: Victim, **options: Any) -> None:
        super().__init__(victim.wrapper, **options)
        self.task, self.victim = task, victim
        self._label_names = select_descriptive_labels(task.labels.names)
        self._predict: Predict = victim.predict
        self._original_result: GoalFunctionResult | None = None

    def with_predict(self, predict: Predict) -> Self:
        """Return a copy with an empty cache that sends its queries to `predict`."""
        goal = copy.copy(self)
        goal._predict = predict
        return goal

    def init_attack_example(
        self, attacked_text: AttackedText, ground_truth_output: Any
    ) -> tuple[GoalFunctionResult, bool]:
        self._original_result = None
        result, is_over = super().init_attack_example(attacked_text, ground_truth_output)
        self._original_result = result
        return result, is_over

    def query_victim(self, inputs: list[Text]) -> list[Prediction]:
        if original := self._original_result:
            inputs = [self.task.guide_input(text, original.output) for text in inputs]
        return self._predict(inputs)

    def get_results(
        self, attacked_text_list: list[AttackedText], check_skip: bool = False
    ) -> tuple[list[GoalFunctionResult], bool]:
        results, _ = super().get_results(attacked_text_list, check_skip)
        for result in results:
            result.label_names = self._label_names
        review_results(self, self.victim, results, is_original=check_skip)
        return results, self.num_queries >= self.query_budget

    def _is_goal_complete(self, prediction: Prediction, text: AttackedText) -> bool:
        output = prediction.output
        return output is not None and self.task.is_success(output, self.ground_truth_output)

    def _should_skip(self, prediction: Prediction, text: AttackedText) -> bool:
        """Skip an example that the victim gets wrong, or that is in the target class."""
        output, truth = prediction.output, self.ground_truth_output
        return (
            output is None or not self.task.is_correct(output, truth) or truth == self.task.target
        )

    def _get_score(self, prediction: Prediction, text: AttackedText) -> float:
        if prediction.output is None:
            return 0.0
        original = self._original_result
        if (
            isinstance(prediction.output, str)
            and original
            and prediction.output != original.output
            and not self._is_goal_complete(prediction, text)
        ):
            # A rewording or a refusal lowers the probability of the answer, but is no progress.
            return original.score
        centered = Prediction(prediction.output, self.victim.center_scores(prediction.scores))
        return float(self.task.compute_score(centered, self.ground_truth_output))

    def _get_displayed_output(self, prediction: Prediction) -> Output | None:
        return prediction.output

    def _goal_function_result_type(self) -> type[PredictionResult]:
        return PredictionResult

    def extra_repr_keys(self) -> list[str]:
        return ["task"]


def get_victim(goal: GoalFunction) -> Victim:
    """Return the victim of any goal function."""
    if isinstance(goal, TaskGoalFunction):
        return goal.victim
    victim = adapt_victim(goal.model)
    if isinstance(goal, ClassificationGoalFunction):
        validate_stock_goal(goal, victim)
    return victim
