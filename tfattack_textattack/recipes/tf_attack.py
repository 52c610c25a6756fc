"""The TF-Attack recipe."""

import math
from collections import OrderedDict
from functools import partial
from typing import Any

from textattack.attack_recipes import AttackRecipe
from textattack.attack_results import AttackResult, SkippedAttackResult
from textattack.goal_function_results import GoalFunctionResultStatus
from textattack.goal_functions import ClassificationGoalFunction, GoalFunction
from textattack.models.wrappers import ModelWrapper
from textattack.shared import AttackedText

from ..config.defaults import REMOTE_QUERY_BUDGET
from ..config.options import Options
from ..constraints.answers import AnswerProtectedWords
from ..constraints.edit_rate import MaxEditRate
from ..constraints.editable import EditableField
from ..tasks.base import Task
from ..tasks.classification import ClassificationTask
from ..tasks.goal_function import TaskGoalFunction, get_victim
from ..tasks.registry import configure_victim
from ..text.labels import LabelMapping
from ..text.questions import MULTIPLE_CHOICE, Question, get_choice_letter
from ..textattack_compat.private_api import copy_text, search_from_result
from ..textattack_compat.results import wrap_attack_result
from ..victims.adapter import adapt_victim
from ..victims.stock_goals import record_example_errors
from . import components


class TFAttackLi2024(AttackRecipe):
    """Li et al. (2024), TF-Attack: Transferable and Fast Adversarial Attacks on Large Language
    Models, https://arxiv.org/abs/2408.13985, with constraints that preserve the meaning.

    The constructor is that of `Attack`. With any parts, this class records an `ExampleError` as
    a result, and returns results that every TextAttack logger can render.
    """

    def __init__(
        self, goal_function: GoalFunction, constraints: list[Any], *arguments: Any, **options: Any
    ) -> None:
        # An inherited `AnswerProtectedWords` reads the example of another goal function.
        constraints = [c for c in constraints if not isinstance(c, AnswerProtectedWords)]
        if isinstance(goal_function, TaskGoalFunction) and goal_function.task.question_type:
            constraints.append(AnswerProtectedWords(goal_function))
        super().__init__(goal_function, constraints, *arguments, **options)

    @staticmethod
    def build(model_wrapper: ModelWrapper, **options: Any) -> TFAttackLi2024:
        """Return the attack for the fields of `Options`. Auxiliary models load on first use."""
        config, victim = Options(**options), adapt_victim(model_wrapper)
        if config.goal:
            goal = config.goal(victim.wrapper)
        else:
            victim, task_class = configure_victim(victim, config)
            labels = LabelMapping(victim.labels).rename(config.labels or ()).names
            goal = TaskGoalFunction(
                task_class.create(labels, config.target, config.grading), victim
            )
            config = config.model_copy(update={"labels": config.labels and labels})
        if victim.is_remote and goal.query_budget == math.inf:
            goal.query_budget = REMOTE_QUERY_BUDGET
        return create_tf_attack(goal, config)

    def attack(self, example: Any, ground_truth_output: Any) -> AttackResult:
        """Attack one example. A label may be an index of any numeric type, or a name.

        For a `Question`, the label is its option's letter, index or text, or its references.
        """
        if isinstance(example, Question):
            example = OrderedDict(example.to_columns())
        text = example if isinstance(example, AttackedText) else AttackedText(example)
        truth = ground_truth_output
        if task := _get_task(self.goal_function):
            text, truth = _parse_truth(task, text, truth)
        return wrap_attack_result(record_example_errors(self, partial(self._run, text, truth)))

    def _run(self, text: AttackedText, truth: Any) -> AttackResult:
        original, _ = self.goal_function.init_attack_example(text, truth)
        if original.goal_status == GoalFunctionResultStatus.SKIPPED:
            # The victim may be trained before the next example.
            self.clear_cache()
            return SkippedAttackResult(original)
        return record_example_errors(self, partial(search_from_result, self, original), original)


def create_tf_attack(goal: GoalFunction, options: Options) -> TFAttackLi2024:
    if goal.query_budget == math.inf:
        goal.query_budget = options.default_query_budget
    if isinstance(goal, TaskGoalFunction):
        options.validate_question_type(goal.task.question_type)
    search = components.create_search(options)
    constraints = [
        EditableField(options.field),
        MaxEditRate(options.max_edit_rate),
        *components.create_guard(options),
        *components.create_similarity_constraints(options),
    ]
    transformation = components.create_transformation(options, components.get_chat_client(search))
    return TFAttackLi2024(goal, constraints, transformation, search)


def _get_task(goal: GoalFunction) -> Task | None:
    if isinstance(goal, TaskGoalFunction):
        return goal.task
    if isinstance(goal, ClassificationGoalFunction):
        return ClassificationTask(get_victim(goal).labels)
    return None


def attach_choice_letters(task: Task, text: AttackedText) -> AttackedText:
    """Return `text`, for a multiple-choice question with its options' letters as label names."""
    if task.question_type:
        choices = Question.from_columns(text.tokenizer_input, task.question_type).choices
        if task.question_type == MULTIPLE_CHOICE:
            letters = list(map(get_choice_letter, range(len(choices))))
            return copy_text(text, text.attack_attrs | {"label_names": letters})
    return text


def _parse_truth(task: Task, text: AttackedText, label: Any) -> tuple[AttackedText, Any]:
    """Return the text and the true output, both in the order of the victim's classes."""
    if task.question_type:
        text = attach_choice_letters(task, text)
        return text, task.parse_example_truth(text.tokenizer_input, label)
    if dataset_names := text.attack_attrs.get("label_names"):
        dataset_task = type(task)(dataset_names)
        if task.labels.has_same_names(dataset_task.labels.names):
            label = dataset_task.encode_output(dataset_task.parse_truth(label))
            order = dataset_task.labels.map_indices(task.labels.names)
            names = [dataset_names[index] for index in order]
            text = copy_text(text, text.attack_attrs | {"label_names": names})
        elif not task.labels.names or task.labels.find_index(label) is None:
            label = dataset_task.parse_truth(label)
    return text, task.parse_truth(label)
