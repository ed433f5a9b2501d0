import pytest

from langchain_octopus.evaluation.billing.cache import PromptCache
from langchain_octopus.evaluation.billing.payload import callable_names, described_names

TOOLS = [{"name": "a"}, {"name": "b"}]
TOOL_TOKENS = len('[{"name":"a"},{"name":"b"}]') / 4
SYSTEM_TOKENS = len('""') / 4 + 1500
HELLO, OTHER = ({"role": "user", "content": text} for text in ("hello", "other"))
MESSAGE_TOKENS = len('{"role":"user","content":"hello"}') / 4


def request(*messages, tools=TOOLS):
    return {"tools": tools, "messages": messages}


@pytest.mark.parametrize(
    ("second", "read", "written"),
    [
        (request(HELLO, HELLO), TOOL_TOKENS + SYSTEM_TOKENS + 2 * MESSAGE_TOKENS, 0),
        (request(HELLO, OTHER), TOOL_TOKENS + SYSTEM_TOKENS + MESSAGE_TOKENS, MESSAGE_TOKENS),
        (request(OTHER, HELLO), TOOL_TOKENS + SYSTEM_TOKENS, 2 * MESSAGE_TOKENS),
        (request(HELLO, tools=TOOLS[::-1]), 0, TOOL_TOKENS + SYSTEM_TOKENS + MESSAGE_TOKENS),
    ],
)
def test_the_longest_prefix_sent_before_is_read_and_the_rest_written(second, read, written):
    cache = PromptCache()
    cache.charge(request(HELLO, HELLO))
    cache.charge(request(HELLO, tools=[]))  # a request in between evicts nothing

    assert cache.charge(second) == pytest.approx(0.1 * read + 1.25 * written)


def test_each_result_counts_400_tokens_more():
    results, others = (
        PromptCache().charge(request({"role": "user", "content": [{"type": kind}] * 2}))
        for kind in ("tool_result", "same_length")
    )

    assert results - others == pytest.approx(1.25 * 800)


def test_a_payload_defines_tools_in_its_array_inline_and_as_text():
    changes = [
        {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": {"name": "c"}}},
        {"type": "tool_removal", "tool": {"type": "tool_reference", "name": "a"}},
    ]
    result = {"type": "tool_result", "content": 'Found:\n{"name": "d", "description": "Does."}'}
    payload = request({"role": "user", "content": [result]}, {"role": "system", "content": changes})

    assert (callable_names(payload), described_names(payload)) == ({"b", "c"}, {"d"})
