"""A sample of what `tools/check_random export` tries."""

import collections
from contextlib import closing
from pathlib import Path

from harness.converter import BINARY
from random_graphs.campaign import Campaign
from random_graphs.verdicts import Verdict

COUNT = 40


def test_none_is_wrong_and_most_are_compared():
    campaign = Campaign("export", Path(BINARY), seed=0)
    with closing(campaign.direction):
        outcomes = dict(enumerate(map(campaign.run, range(COUNT))))
    assert {number: each for number, each in outcomes.items() if each.verdict.is_fault} == {}
    assert collections.Counter(each.verdict for each in outcomes.values())[Verdict.RIGHT] >= 30
