from contextlib import suppress

import pytest
from pydantic_ai.models import known_model_names
from pydantic_ai.providers import infer_provider_class

from matins.core.model.job import Definition
from matins.core.settings.agent import Agent
from matins.core.settings.choice import PROVIDERS, NoModelError, candidates, is_known_provider

SERVER = "http://127.0.0.1:11434/v1"
OWN = {"base_url": SERVER}


def chosen(job, settings):
    found = candidates(
        Definition.model_construct(prompt="Hello", **job), Agent(api_key="key", **settings), {}
    )
    return [(each.provider, each.model) for each in found]


@pytest.mark.parametrize(
    ("job", "settings", "provider", "model"),
    [
        ({"model": "llama3.2:3b", **OWN}, {}, "openai", "llama3.2:3b"),
        ({"model": "llama3.2:3b", **OWN}, {"model": "anthropic:big"}, "openai", "llama3.2:3b"),
        ({"model": "mistral:7b", **OWN}, {}, "openai", "mistral:7b"),
        ({"model": "hf.co/a/b:Q4_K_M", **OWN}, {}, "openai", "hf.co/a/b:Q4_K_M"),
        ({"model": "openai:llama3.2:3b", **OWN}, {}, "openai", "llama3.2:3b"),
        ({"model": "qwen3:8b", "provider": "custom", **OWN}, {}, "custom", "qwen3:8b"),
        ({"model": "qwen3:8b"}, {"model": "openai:small", **OWN}, "openai", "qwen3:8b"),
        ({"model": "ollama:qwen3:8b"}, {}, "ollama", "qwen3:8b"),
        ({"model": "mistral:mistral-large-latest"}, {}, "mistral", "mistral-large-latest"),
        ({"model": "a/b:free"}, {"model": "openrouter:c/d"}, "openrouter", "a/b:free"),
        ({"model": "ft:small:acme::1"}, {}, "openai", "ft:small:acme::1"),
        ({}, {"model": "llama3.2:3b", **OWN}, "openai", "llama3.2:3b"),
        (OWN, {"model": "llama3.2:3b", **OWN}, "openai", "llama3.2:3b"),
    ],
)
def test_a_name_is_split_only_at_a_known_provider(job, settings, provider, model):
    assert chosen(job, settings) == [(provider, model)]


def test_a_fallback_with_a_tag_goes_to_the_configured_server():
    settings = {"model": "llama3.2:3b", "fallback": ["qwen3:8b"], **OWN}
    assert chosen({}, settings) == [("openai", "llama3.2:3b"), ("openai", "qwen3:8b")]


def test_an_unknown_provider_with_no_server_is_named():
    with pytest.raises(NoModelError, match="no provider called nonsense"):
        chosen({"model": "nonsense:x"}, {})


def test_the_providers_are_pydantic_ais():
    theirs = {name.partition(":")[0] for name in known_model_names() if ":" in name}
    assert theirs
    assert [name for name in theirs if not is_known_provider(name)] == []
    for name in PROVIDERS:
        with suppress(ImportError):
            assert infer_provider_class(name)
