"""Attacks samples in one process, with the victim and the auxiliary models loaded once."""

import math
import re
from collections import OrderedDict
from collections.abc import Generator, Sequence
from contextlib import nullcontext

from textattack import Attack
from textattack.attack_results import AttackResult, SkippedAttackResult, SuccessfulAttackResult
from textattack.shared import AttackedText

from ..config.defaults import REMOTE_QUERY_BUDGET
from ..errors import ExampleError, SetupError, get_first_line
from ..evaluation.quality import judge_example, measure_quality
from ..inference.batch_scheduler import get_elapsed_seconds, map_concurrently
from ..recipes.components import get_chat_client
from ..recipes.textattack_recipes import build_recipe, copy_attack
from ..recipes.tf_attack import attach_choice_letters
from ..search_methods.base import get_stop_reason, get_word_levels
from ..search_methods.seeding import seed_global_generators
from ..tasks.base import Task
from ..tasks.goal_function import TaskGoalFunction
from ..text.columns import Text, get_columns
from ..text.diff import compute_edits
from ..text.language import assume_english
from ..textattack_compat.attacked_text import get_field_spans
from ..textattack_compat.private_api import get_fields
from ..textattack_compat.results import ErroredAttackResult
from ..victims.prediction import Prediction, UnansweredError
from .config import RunConfig
from .natural_noise import measure_natural_noise
from .protocol import AttackInput, AttackOutput
from .records import create_record
from .victim_client import MAX_BATCH_SIZE, PROBE_TEXT, VictimClient


class Worker(VictimClient):
    """The `Executor` that runs in this process. `concurrency` examples are in progress at once."""

    def __init__(self, config: RunConfig, concurrency: int) -> None:
        super().__init__(config.victim)
        self._config, self._concurrency = config, concurrency
        self._attack: Attack | None = None
        self._reported_tokens = 0

    def prepare_attack(self, task: Task) -> Attack:
        """Return the attack for `task`. It is built on the first call."""
        if self._attack is None:
            config = self._config
            goal = TaskGoalFunction(task, self.victim, model_batch_size=MAX_BATCH_SIZE)
            options = config.options.model_copy(update={"labels": task.labels.names or None})
            self._attack = build_recipe(config.recipe, goal, options)
            # The recipe's own default applies only to a local victim without a user's budget.
            if budget := config.query_budget or (self.victim.is_remote and REMOTE_QUERY_BUDGET):
                goal.query_budget = budget
        return self._attack

    def get_query_budget(self, task: Task) -> int | None:
        budget = self.prepare_attack(task).goal_function.query_budget
        return int(budget) if math.isfinite(budget) else None

    def attack_inputs(self, inputs: Sequence[AttackInput], task: Task) -> Generator[AttackOutput]:
        attack = self.prepare_attack(task)
        outputs = map_concurrently(
            lambda item: self._attack_input(attack, task, item), inputs, self._concurrency
        )
        with assume_english() if self._config.is_language_checked else nullcontext():
            for output in outputs:
                token_count = self._count_tokens(attack)
                output.record.tokens = token_count - self._reported_tokens
                self._reported_tokens = token_count
                yield output

    def _count_tokens(self, attack: Attack) -> int:
        client = get_chat_client(attack.search_method)
        counters = filter(None, [self.victim.usage, client.usage if client else None])
        return sum(usage.prompt_tokens + usage.completion_tokens for usage in counters)

    def _attack_input(self, attack: Attack, task: Task, item: AttackInput) -> AttackOutput:
        config = self._config
        columns = OrderedDict(zip(config.columns, get_columns(item.text), strict=True))
        record = create_record(config, task, item)
        failed_queries: list[list[Text]] = []

        def query_victim(texts: list[Text]) -> list[Prediction]:
            record.rounds += 1
            record.queries += len(texts)
            failed_queries.append(texts)
            predictions = self.query_victim(texts)
            failed_queries.clear()
            if record.rounds == 1 and predictions[0].output is not None:
                self.answered_text = texts[0]
            return predictions

        try:
            goal = attack.goal_function.with_predict(query_victim)
            # The goal function's cache distinguishes texts by the number of their attributes.
            text = attach_choice_letters(task, AttackedText(columns))
            result = self._run_attack(copy_attack(attack, goal), text, item)
            fields = _describe_result(result, task, config.field)
            if fields["status"] == "failed":
                # TextAttack's searches give no reason.
                limit = "budget" if goal.num_queries >= goal.query_budget else "candidates"
                fields["stop_reason"] = get_stop_reason(result.perturbed_result) or limit
            fields["seconds"] = round(get_elapsed_seconds(), 4)
            if adversarial := fields.get("adversarial"):
                texts = record.original, str(adversarial)
                fields |= measure_quality(*texts, config.options.similarity)
                if config.judge:
                    fields |= judge_example(*texts)
        except SetupError:
            raise
        except Exception as error:
            record.seconds = round(get_elapsed_seconds(), 4)
            self._validate_services(attack, error)
            prefix = "" if isinstance(error, ExampleError) else f"{type(error).__name__}: "
            record.error = prefix + get_first_line(error)
            return AttackOutput(record, bool(failed_queries) or isinstance(error, UnansweredError))
        record = record.model_copy(update=fields)
        if config.measures_natural_noise:
            record = measure_natural_noise(record, self, config, task)
        return AttackOutput(record)

    def _run_attack(self, attack: Attack, text: AttackedText, item: AttackInput) -> AttackResult:
        with seed_global_generators(self._config.options.seed, text.text):
            # The goal function caches this prediction, so it costs no second query.
            truth = attack.goal_function.get_output(text) if item.truth is None else item.truth
            if truth is None:
                raise UnansweredError("The victim gave no label for the original text.")
            result = attack.attack(text, truth)
        if isinstance(result, ErroredAttackResult):
            raise result.exception
        return result

    def _validate_services(self, attack: Attack, error: Exception) -> None:
        """Raise `SetupError` if `error` has a cause that would fail every example."""
        if client := get_chat_client(attack.search_method):
            try:
                client.create_completion([{"role": "user", "content": PROBE_TEXT}], max_tokens=1)
            except (ExampleError, SetupError) as cause:
                raise SetupError(f"The oracle does not answer: {cause}") from cause
        self.probe_victim()
        # NLTK raises LookupError itself, not a subclass, for a missing corpus.
        if isinstance(error, ImportError) or type(error) is LookupError:
            message = " ".join(re.sub(r"\*+|\x1b\[\d+m", "", str(error)).split())[:200]
            raise SetupError(f"The recipe {self._config.recipe} cannot run: {message}") from error


def _describe_result(result: AttackResult, task: Task, field: str) -> dict[str, object]:
    """Return the fields of a `Record` that `result` determines."""
    before, after = result.original_result, result.perturbed_result
    truth, offset = before.ground_truth_output, get_field_spans(before.attacked_text)[field].start
    fields: dict[str, object] = {
        "status": "skipped" if isinstance(result, SkippedAttackResult) else "failed",
        "label": task.encode_output(truth),
        "prediction": task.encode_output(before.output),
        "correct": bool(task.is_correct(before.output, truth)),
        "confidence": round(float(task.get_confidence(before.prediction, truth)), 4),
        "levels": [
            (span.start - offset, span.end - offset, level)
            for span, level in get_word_levels(after).items()
        ],
    }
    if isinstance(result, SuccessfulAttackResult):
        original, adversarial = (get_fields(r.attacked_text)[field] for r in (before, after))
        fields |= {
            "status": "success",
            "adversarial": adversarial,
            "new_prediction": task.encode_output(after.output),
            "new_confidence": round(float(task.get_confidence(after.prediction, truth)), 4),
            "edits": compute_edits(original, adversarial),
            "disturbances": after.attacked_text.attack_attrs.get("disturbances", []),
        }
    return fields
