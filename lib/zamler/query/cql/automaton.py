"""A nondeterministic finite automaton for a CQL pattern."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from zamler.query.cql import syntax
from zamler.query.cql.syntax import Concatenation, Pattern, Predicate, Repetition, Token, compute_length_range

ACCEPT = 0


class Transition(NamedTuple):
    state: int
    requires_boundary: bool  # whether it applies only at a sentence boundary


class AnchorToken(NamedTuple):
    """A token that every match contains, with the range of its offset from the start of the match."""

    predicate: Predicate
    min_offset: int
    max_offset: int


@dataclass
class _State:
    """A state that consumes `token`, or without one, an epsilon state."""

    successors: list[int]
    token: Token | None = None
    is_boundary: bool = False


class Automaton:
    def __init__(self, pattern: Pattern) -> None:
        self._states = [_State([])]
        self.start_state = self._add_state(_State([self._add_pattern(pattern, ACCEPT)]))
        self.anchors = list(_find_anchors(pattern, 0, 0))
        self._transitions: dict[int, list[Transition]] = {}

    def get_token(self, state: int) -> Token:
        """Return the token pattern that `state` consumes. `state` must not be an epsilon state."""
        token = self._states[state].token
        assert token
        return token

    def list_token_states(self) -> list[int]:
        return [index for index, state in enumerate(self._states) if state.token]

    def get_transitions(self, state: int) -> list[Transition]:
        """Return the transitions from `state`, through epsilon states, to each token state and to `ACCEPT`."""
        if state not in self._transitions:
            visited, pending = {}, [Transition(successor, False) for successor in self._states[state].successors]
            while pending:
                if (transition := pending.pop()) not in visited:
                    reached = self._states[transition.state]
                    visited[transition] = reached.token is not None or transition.state == ACCEPT
                    if not visited[transition]:
                        requires_boundary = transition.requires_boundary or reached.is_boundary
                        pending += (Transition(successor, requires_boundary) for successor in reached.successors)
            self._transitions[state] = sorted(transition for transition, is_target in visited.items() if is_target)
        return self._transitions[state]

    def _add_pattern(self, pattern: Pattern, successor: int) -> int:
        """Add the states that match `pattern` and then continue at `successor`. Return their entry state."""
        match pattern:
            case Token():
                return self._add_state(_State([successor], pattern))
            case syntax.SentenceBoundary():
                return self._add_state(_State([successor], is_boundary=True))
            case syntax.Alternation(options):
                return self._add_state(_State([self._add_pattern(option, successor) for option in options]))
            case Concatenation(parts):
                return functools.reduce(lambda entry, part: self._add_pattern(part, entry), reversed(parts), successor)
            case Repetition(inner, min_count, max_count):
                entry = successor
                if max_count is None:
                    entry = self._add_state(_State([successor]))
                    self._states[entry].successors.append(self._add_pattern(inner, entry))
                for _ in range((max_count or min_count) - min_count):
                    entry = self._add_state(_State([successor, self._add_pattern(inner, entry)]))
                return self._add_pattern(Concatenation((inner,) * min_count), entry)

    def _add_state(self, state: _State) -> int:
        self._states.append(state)
        return len(self._states) - 1


def _find_anchors(pattern: Pattern, min_offset: int, max_offset: int) -> Iterator[AnchorToken]:
    """Yield the mandatory tokens of `pattern`, which starts from `min_offset` to `max_offset` tokens into a match."""
    match pattern:
        case Token(predicate):
            yield AnchorToken(predicate, min_offset, max_offset)
        case Repetition(inner, min_count) if min_count:
            yield from _find_anchors(inner, min_offset, max_offset)
        case Concatenation(parts):
            for part in parts:
                yield from _find_anchors(part, min_offset, max_offset)
                min_length, max_length = compute_length_range(part)
                min_offset, max_offset = min_offset + min_length, max_offset + max_length
