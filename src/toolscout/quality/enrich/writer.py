"""Asks the model, several tools at a time."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from multiprocessing.pool import ThreadPool

from toolscout.catalog import Json
from toolscout.embedders.endpoint import RequestRefused
from toolscout.errors import ModelError
from toolscout.quality.chat import Chat
from toolscout.quality.enrich import prompt
from toolscout.quality.enrich.plan import Plan, Task
from toolscout.quality.enrich.sieve import Sieve
from toolscout.quality.languages import Language

ATTEMPTS = 3
# When this many tools fail before one succeeds, the fault is not in the tools.
_HOPELESS = 10
# Room for reasoning, and still an end to a small model that repeats itself.
_SPARE_TOKENS = 8000


@dataclass
class Outcome:
    task: Task
    requests: dict[str, list[str]] = field(default_factory=dict)
    """By language code; a language with none is absent."""
    failure: str = "the model gave no usable request; try again, or a stronger model"

    @property
    def missing(self) -> list[Language]:
        return [each for each in self.task.wanted if each.code not in self.requests]


class Writer:
    def __init__(self, chat: Chat, plan: Plan) -> None:
        self.sieve = Sieve([*plan.existing, *prompt.SAMPLE_REQUESTS])
        self.tokens = {"prompt_tokens": 0, "completion_tokens": 0}
        self._chat = chat
        self._tasks = plan.tasks
        self._lock = threading.Lock()
        self._structured = True
        self._fatal: ModelError | None = None

    def outcomes(self, concurrency: int) -> Iterator[Outcome]:
        """Each as it ends. If the endpoint fails, what is under way comes before the error."""
        succeeded = False
        # Unlike an executor's, this pool's threads are daemons, so Ctrl-C waits for no reply.
        with ThreadPool(concurrency) as pool:
            for ended, outcome in enumerate(pool.imap_unordered(self._write, self._tasks), 1):
                yield outcome
                succeeded |= bool(outcome.requests)
                if ended == min(_HOPELESS, len(self._tasks)) and not (succeeded or self._fatal):
                    self._fatal = ModelError(f"no tool got examples: {outcome.failure}")
        if self._fatal:
            raise self._fatal

    def _write(self, task: Task) -> Outcome:
        outcome = Outcome(task)
        for _ in range(ATTEMPTS):
            wanted = {
                language: short
                for language, count in task.wanted.items()
                if (short := count - len(outcome.requests.get(language.code, ())))
            }
            if not wanted or self._fatal:
                break
            try:
                self._attempt(outcome, wanted)
            except RequestRefused as error:
                outcome.failure = str(error)
                break
            except ModelError as error:
                self._fatal = error
        return outcome

    def _attempt(self, outcome: Outcome, wanted: dict[Language, int]) -> None:
        task = outcome.task
        kept = [query for queries in outcome.requests.values() for query in queries]
        known = [*task.tool.examples, *kept]
        messages = prompt.messages(task.tool, task.look_alikes, wanted, known)
        response = self._ask(messages, wanted, 2 * task.output_tokens + _SPARE_TOKENS)
        self._count(response.get("usage"))
        answer = prompt.read_answer(response["choices"][0]["message"], list(wanted))
        for language, texts in answer.items():
            for text in texts:
                if len(outcome.requests.get(language.code, ())) == task.wanted[language]:
                    break
                if query := self.sieve.keep(text, language, [task.tool, *task.look_alikes]):
                    outcome.requests.setdefault(language.code, []).append(query)

    def _ask(self, messages: list[Json], wanted: dict[Language, int], max_tokens: int) -> Json:
        """With a schema for the answer, unless this endpoint takes only the plain request."""
        if self._structured:
            try:
                return self._chat.complete(
                    messages,
                    response_format=prompt.response_format(wanted),
                    max_completion_tokens=max_tokens,
                )
            except RequestRefused:
                pass
        response = self._chat.complete(messages)
        self._structured = False
        return response

    def _count(self, usage: object) -> None:
        with self._lock:
            for kind in self.tokens:
                if isinstance(usage, dict) and isinstance(usage.get(kind), int):
                    self.tokens[kind] += usage[kind]
