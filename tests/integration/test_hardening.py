"""Hardening a small real classifier, with `tfattack harden` and with `textattack train`."""

import json
import re

import pytest
import torch
import transformers
from textattack.commands.textattack_cli import main as run_textattack

from tests.support.hardening import record_fine_tuning_jobs
from tests.support.recipes import MODEL_FREE_OPTIONS
from tests.support.runs import MODEL_FREE_ATTACK_FLAGS, predict_by_keyword, write_rows
from tests.support.samples import LABELS, SAMPLE_ROWS
from tfattack_textattack import Run, SetupError, harden
from tfattack_textattack.cli.main import main
from tfattack_textattack.config.defaults import MINILM
from tfattack_textattack.training import fine_tuning
from tfattack_textattack.victims.adapter import WrapperVictim

OPTIONS = MODEL_FREE_OPTIONS | {
    "limit": 3,
    "eval_limit": 1,
    "epochs": 1,
    "batch_size": 8,
    "query_budget": 30,
}
load_model = transformers.AutoModelForSequenceClassification.from_pretrained


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Return a victim, a training file and an evaluation file.

    The victim is two layers of MiniLM under a head that is fitted to the training rows.
    """
    directory = tmp_path_factory.mktemp("source")
    torch.manual_seed(0)
    model = load_model(MINILM, num_hidden_layers=2, id2label=dict(enumerate(LABELS)))
    tokenizer = transformers.AutoTokenizer.from_pretrained(MINILM)
    texts, labels = map(list, zip(*SAMPLE_ROWS[:40], strict=True))
    with torch.no_grad():
        states = model.bert(**tokenizer(texts, padding=True, return_tensors="pt")).pooler_output
        model.classifier.weight.copy_((states.pinverse() @ (torch.eye(2)[labels] * 2 - 1)).T)
    model.save_pretrained(directory / "model")
    tokenizer.save_pretrained(directory / "model")
    train_path = write_rows(directory / "train.csv", SAMPLE_ROWS[:40])
    return f"hf:{directory}/model", train_path, write_rows(directory / "test.csv", SAMPLE_ROWS[40:])


def load_weights(directory):
    return load_model(str(directory).removeprefix("hf:")).bert.encoder.layer[0].output.dense.weight


def test_command_trains_on_valid_examples_and_compares(inputs, tmp_path, capsys, monkeypatch):
    victim, train_path, eval_path = inputs
    source_weights, out = load_weights(victim), tmp_path / "new"
    jobs = record_fine_tuning_jobs(monkeypatch)
    flags = "--limit 3 --eval-limit 1 --epochs .5 --rounds 2 --control --query-budget 30"
    command = f"harden --victim {victim} --data {train_path} --eval {eval_path} --out {out} {flags}"
    assert main([*command.split(), *MODEL_FREE_ATTACK_FLAGS]) == 0

    records = [r for n in (1, 2) for r in Run(out / f"hardening/round-{n}/tf-attack").records()]
    valid = {(r.adversarial, LABELS.index(r.label)) for r in records if r.valid}
    first, second, *controls = jobs
    assert set(second.examples) - set(controls[0].examples) == valid != set()
    assert len({record.original for record in records}) == 6
    assert second.source_model == str(out / "hardening/round-1/model")
    assert [job.step_count for job in controls] == [first.step_count, second.step_count]
    assert [job.perturber is not None for job in jobs] == [True, True, False, False]
    assert torch.equal(load_weights(victim), source_weights)
    assert not torch.equal(load_weights(out), source_weights)
    assert transformers.pipeline("text-classification", str(out))("Fine.")[0]["label"] in LABELS
    output = capsys.readouterr().out
    assert output.startswith("Too few rows to tell.")
    titles = re.findall(r"^ +(\S+)", output, re.M)
    models = ["before", "after", "control"]
    assert titles == ["Clean", "tf-attack", *models, "deepwordbug", *models]
    page = (out / "hardening/report.html").read_text()
    assert "after/deepwordbug" in page
    assert "Similarity" in page
    assert not list(out.glob("**/checkpoint*"))


def test_interrupted_training_resumes_to_same_model(inputs, tmp_path, monkeypatch):
    expected, steps, out = (
        harden(*inputs, tmp_path / "expected", **OPTIONS),
        [],
        tmp_path / "resumed",
    )

    def interrupt_at_step_4(*_, **__):
        steps.append(None)
        if len(steps) == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(fine_tuning._ProgressCallback, "on_step_end", interrupt_at_step_4)
    with pytest.raises(KeyboardInterrupt):
        harden(*inputs, out, **OPTIONS)
    assert not (out / "config.json").exists()
    (out / "hardening/round-1/checkpoints/checkpoint-4").mkdir()
    with pytest.raises(SetupError, match=r"with --epochs 1\.0, not 2\.0"):
        harden(*inputs, out, **OPTIONS | {"epochs": 2})
    result = harden(*inputs, out, **OPTIONS)
    assert torch.equal(load_weights(out), load_weights(expected.folder))
    assert list(result.runs)[:2] == ["before/tf-attack", "after/tf-attack"]
    step_count = len(steps)
    runs = [*result.runs.values(), training_run := Run(out / "hardening/round-1/tf-attack")]
    for run in runs:
        for record in filter(lambda record: record.judge_version, run.records()):
            run.append_record(record.model_copy(update={"judge_version": 1}))
    harden(*inputs, out, **OPTIONS)
    assert len(steps) == step_count
    # The verdicts that selected the training examples stay, and those that are compared do not.
    outdated_runs = [run for run in runs if any(r.has_outdated_verdict for r in run.records())]
    assert outdated_runs == [training_run]


def test_outage_stops_hardening_before_training(inputs, tmp_path, monkeypatch):
    originals, predict_scores = {text for text, _ in SAMPLE_ROWS}, WrapperVictim.predict_scores

    def answer_originals_only(victim, texts):
        pairs = zip(texts, predict_scores(victim, texts), strict=True)
        return [prediction if text in originals else None for text, prediction in pairs]

    monkeypatch.setattr(WrapperVictim, "predict_scores", answer_originals_only)
    with pytest.raises(SetupError, match=r"ended in an error.*no label"):
        harden(*inputs, tmp_path, **OPTIONS)
    assert not (tmp_path / "config.json").exists()


def test_mistakes_are_rejected_before_anything_is_written(inputs, tmp_path):
    victim, train_path, eval_path = inputs
    overlapping = write_rows(tmp_path / "overlap.csv", [(SAMPLE_ROWS[2][0].upper(), 1)])
    (unlabeled := tmp_path / "unlabeled.csv").write_text("text\nFine.\n")
    for arguments, message in [
        (
            (victim, train_path, overlapping, tmp_path / "a"),
            "1 of the evaluation rows of overlap.csv also occur",
        ),
        ((victim, unlabeled, eval_path, tmp_path / "a"), "unlabeled.csv has no labels"),
        ((predict_by_keyword, train_path, eval_path, tmp_path / "a"), "tfattack augment"),
        ((*inputs, victim.removeprefix("hf:")), "contains the source model"),
        ((*inputs, tmp_path), "contains other files"),
    ]:
        with pytest.raises(SetupError, match=message):
            harden(*arguments)
    assert sorted(tmp_path.iterdir()) == [overlapping, unlabeled]


def test_textattack_trains_with_recipe(inputs, tmp_path, monkeypatch):
    for split in ("train", "validation"):
        lines = (json.dumps({"text": text, "label": label}) for text, label in SAMPLE_ROWS[:12])
        (tmp_path / f"{split}.jsonl").write_text("\n".join(lines))
    command = f"""textattack train --model-name-or-path {inputs[0].removeprefix("hf:")}
        --dataset {tmp_path} --attack tf-attack --num-epochs 2 --num-clean-epochs 0
        --num-train-adv-examples 2 --model-max-length 48 --learning-rate 1e-6
        --output-dir {tmp_path}/out"""
    monkeypatch.setattr("sys.argv", command.split())
    run_textattack()
    for epoch in (1, 2):
        assert "Successful" in (tmp_path / f"out/attack-train-{epoch}.csv").read_text()
    assert not torch.equal(load_weights(tmp_path / "out/last_model"), load_weights(inputs[0]))
