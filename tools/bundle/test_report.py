"""Tests that the bundle cannot report a failure as a pass."""

import json
import math
import sys
import time
import unittest

from report import JUDGED, PEER, Outcome, Result, fault, render, targets_table
from run import PASSED, Step, sanitized

F32 = {"dtype": "f32"}


def timer(*results: Result) -> Outcome:
    return Outcome("timer", [], "", 0, 1, "\n".join(map(json.dumps, results)))


def python(code: str, proof: str = "", seconds: float = 60) -> Outcome:
    step = Step("python", [sys.executable, "-c", code], proof)
    return step.run(time.monotonic() + seconds)


class ReportTest(unittest.TestCase):
    def test_results_are_held_to_pytorch(self) -> None:
        theirs = {"sample": [100.0, 1.0]}
        self.assertEqual(fault({"sample": [100.0, 1.001]}, theirs, F32), "")
        self.assertIn("wrong", fault({"sample": [100.0, 1.1]}, theirs, F32))
        self.assertIn(
            "wrong", fault({"sample": [100.0, math.nan]}, theirs, {"dtype": "bf16"})
        )
        self.assertIn("lost", fault({"error": "lost"}, theirs, F32))
        self.assertIn("did not run", fault(None, theirs, F32))
        self.assertIn("unchecked", fault(theirs, {"error": "no memory"}, F32))

    def test_a_wrong_result_gets_no_time(self) -> None:
        cases = [{"name": "add", "dtype": "f32"}]
        peer = timer({"name": "add", "sample": [1.0], "seconds": 2})
        for value, right in (1.0, True), (2.0, False):
            ours = timer({"name": "add", "sample": [value], "seconds": 1})
            text, passed = render("", [], [], cases, {PEER: peer, JUDGED: ours}, [])
            self.assertEqual((passed, "(2x)" in text), (right, right))

    def test_a_target_is_met_only_by_a_right_result_that_is_fast_enough(self) -> None:
        copy = {"name": "copy f32", "sample": [1.0], "seconds": 1, "bytes": 100}
        peer = timer(copy, {"name": "op", "sample": [1.0], "seconds": 3, "bytes": 85})
        targets = {"peer": 3}, {"copy": 0.85}, {"seconds": 1}, {"case": "copy"}
        for target in targets:
            cases = [
                {"name": "copy f32", **F32},
                {"name": "op", "target": target, **F32},
            ]
            for value, seconds, met in (
                (1, 0.99, True),
                (1, 1.01, False),
                (2, 0.5, False),
            ):
                ours = timer(
                    copy, {"name": "op", "sample": [value], "seconds": seconds}
                )
                text = targets_table(cases, {PEER: peer, JUDGED: ours}, [])
                self.assertEqual("| met |" in text, met, text)

    def test_a_step_needs_its_status_and_its_proof(self) -> None:
        self.assertTrue(python("print('ok')", "^ok").passed)
        self.assertFalse(python("print('skipped')", "^ok").passed)
        self.assertFalse(python("print('ok'); exit(1)", "^ok").passed)
        self.assertFalse(Step("absent", ["./absent"]).run(math.inf).passed)

    def test_a_sanitizer_must_be_clean_of_a_program_that_ran(self) -> None:
        proof = sanitized(Step("suite", ["weft"], PASSED), "racecheck").proof
        ran, summary = "7 passed, 0 failed\n", "========= RACECHECK SUMMARY: {} hazards"
        for output, passed in (
            (ran + summary.format(0), True),
            (ran + summary.format(10), False),
            (ran, False),
            (summary.format(0), False),
        ):
            self.assertEqual(Outcome("", [], proof, 0, 1, output).passed, passed)

    def test_a_step_ends_at_its_deadline(self) -> None:
        self.assertIsNone(python("import time; time.sleep(600)", seconds=0).status)
