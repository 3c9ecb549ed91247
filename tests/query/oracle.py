"""Random queries, each as CQL text and as a brute-force Python matcher that shares no code with the real one."""

import random
import re
from itertools import pairwise
from typing import NamedTuple

from zamler.query.index.attributes import Book

# Each word with its folded form and its romanisation, and each tag with its parts' universal tags.
WORDS = {
    **{"אַ": ("א", "a"), "א": ("א", "a"), "בוך": ("בוכ", "bukh"), "בוכ": ("בוכ", "bukh"), "װאָס": ("וואס", "vos")},
    **{"וואס": ("וואס", "vos"), "און": ("אונ", "un"), "גוט": ("גוט", "gut"), ".": (".", "."), "York": ("York", "York")},
    **{"זעלטן": ("זעלטנ", "zeltn"), "ראַר": ("ראר", "rar")},
}
WEIGHTS = [20, 10, 20, 5, 10, 5, 20, 10, 10, 3, 1, 0.4]
TAGS = {
    "N": ["NOUN"],
    "ADJ": ["ADJ"],
    "RP": ["ADV"],
    "RP~VBN": ["ADV", "VERB"],
    "PRO": ["PRON"],
    "PRO$": ["PRON"],
    "DR+P": ["ADV"],
}
BOOKS = {"a": Book("A", "Perets", 1900), "b": Book("B", "Ash", 1920), "c": Book(), "d": Book("D", "Ash", 1900)}
HEADERS = ("a", "c")
ORIGINALS = {"b": "a", "d": "c"}  # by duplicate
STRATEGIES = ("standard", "shortest", "longest", "traditional", "all")


class Token(NamedTuple):
    book: str
    region: str
    sentence_id: int
    position: int
    word: str
    tag: str


def generate_books(seed, sentence_counts):
    generator = random.Random(seed)

    def generate_sentence():
        return [
            (generator.choices(list(WORDS), WEIGHTS)[0], generator.choice(list(TAGS)))
            for _ in range(generator.randint(1, 7))
        ]

    return {
        book: [generate_sentence() for _ in range(count)] for book, count in zip(BOOKS, sentence_counts, strict=True)
    }


def split_regions(books):
    regions = {}
    for book, sentences in books.items():
        for sentence_id, sentence in enumerate(sentences):
            region = "header" if book in HEADERS and sentence_id == len(sentences) - 1 else "body"
            tokens = (Token(book, region, sentence_id, index, *token) for index, token in enumerate(sentence))
            regions.setdefault((book, region), []).extend(tokens)
    return list(regions.values())


def get_norm(word, position):
    """Return None for a standard `word`. The norm of two words depends on their `position`."""
    return {"בוכ": "בוך", "וואס": "װאָס", "א": "אַ" if position % 2 else None, "ראַר": "זעלטן" if position else "גוט"}.get(
        word
    )


def list_attribute_values(token, attribute):
    match attribute:
        case "norm":
            return [get_norm(token.word, token.position) or token.word]
        case "word" | "wholetag":
            return [token.word if attribute == "word" else token.tag]
        case "folded" | "roman":
            return [WORDS[token.word][attribute == "roman"]]
        case "tag":
            return [token.tag, *token.tag.split("~")]
    return TAGS[token.tag]


# By attribute: each value as it is typed in a query, and the regular expression that it means.
VALUES = {
    "word": {
        **{word: re.escape(word) for word in WORDS if word != "."},
        "\\.": "\\.",
        "בו.": "בו.",
        "אַ|גוט": "אַ|גוט",
        ".*ס": ".*ס",
    },
    "folded": {"װאָס": "וואס", "בוך": "בוכ", "א.*": "א.*", ".*ן": ".*נ", "ראַר|זעלטן": "ראר|זעלטנ", "[אב].+": "[אב].+"},
    "norm": {"בוך": "בוך", "זעלטן": "זעלטן", "גוט|וואס": "גוט|װאָס", "ז.*": "ז.*", "ראר": "ראַר"},
    "roman": {"bukh": "bukh", ".*u.*": ".*u.*", "rar": "rar"},
    "tag": {
        "N": "N",
        "RP": "RP",
        "VBN": "VBN",
        "PRO$": "PRO\\$",
        "DR\\+P": "DR\\+P",
        "PRO.?": "PRO.?",
        "N|ADJ": "N|ADJ",
        "VB": "VB",
    },
    "wholetag": {"RP": "RP", "RP.*": "RP.*"},
    "upos": {"ADV": "ADV", "VERB|NOUN": "VERB|NOUN"},
}
BARE_WORDS = {"bukh": "בוכ", "וואָס": "וואס", "ראר": "ראר", "york": "York", '"זעלטן"': "זעלטנ"}
BOOK_PREDICATES = {
    "match.year >= 1910": lambda token: (BOOKS[token.book].year or 0) >= 1910,
    "match.year != 1900": lambda token: BOOKS[token.book].year != 1900,
    'match.author = "A.*"': lambda token: BOOKS[token.book].author == "Ash",
    'match.book = "a|c"': lambda token: token.book in "ac",
    'match.region = "header"': lambda token: token.region == "header",
}


class RandomQuery:
    """A predicate takes the current token and the labelled tokens.

    A pattern maps one set of (position, labels) to another.
    """

    def __init__(self, seed):
        self._random, self._labels = random.Random(seed), []
        self.text, self._pattern = self._generate_concatenation(depth=0, needs_token=True)
        self.strategy, self._within, self._constraints = self._random.choice(STRATEGIES), self._draw_boolean(0.4), []
        texts, self._book_predicate = [], None
        if self._labels and self._draw_boolean(0.7):
            text, predicate = self._generate_predicate(1, [*self._labels, "match", "matchend"], is_global=True)
            texts.append(f"({text})")
            self._constraints.append(predicate)
        if self._draw_boolean(0.25):
            texts.append(text := self._random.choice(list(BOOK_PREDICATES)))
            self._book_predicate = BOOK_PREDICATES[text]
            self._constraints.append(lambda _, labels: self._book_predicate(labels["match"]))
        self._contained_pattern, self._is_containing_negated = None, self._draw_boolean(0.3)
        if self._draw_boolean(0.2):
            self._labels = []
            text, self._contained_pattern = self._generate_concatenation(depth=1, needs_token=True)
            self.text += f" {'!' * self._is_containing_negated}containing {text}"
        self.text += f" :: {' & '.join(texts)}" * bool(texts) + " within s" * self._within
        self.max_hits = self._random.randint(1, 30) if self._draw_boolean(0.15) else None
        self.text += f" cut {self.max_hits}" * bool(self.max_hits)
        self._expansion = self._random.choice(["left ", "right ", ""]) if self._draw_boolean(0.15) else None
        self.text += f" expand {self._expansion}to s" * (self._expansion is not None)

    def list_expected_hits(self, regions, originals=None):
        """Return the sorted hits as (book, sentence_id, position, length)."""
        searched = [tokens for tokens in regions if self._get_omission(tokens[0], originals or {}) is None]
        return self._list_hits(searched, self.max_hits)

    def count_omitted_hits(self, regions, originals, omission):
        return len(
            self._list_hits([tokens for tokens in regions if self._get_omission(tokens[0], originals) == omission])
        )

    def has_longer_match(self, regions, max_length):
        """Return whether some searched start has matches, all of them longer than `max_length` tokens."""
        return any(
            ends[0] - start > max_length
            for tokens in regions
            if self._get_omission(tokens[0], {}) is None
            for start, ends in self._find_ends(tokens).items()
            if ends
        )

    def _get_omission(self, token, originals):
        def is_selected(book):
            return not self._book_predicate or any(
                self._book_predicate(token._replace(book=book, region=region)) for region in ("body", "header")
            )

        is_header = token.region == "header" and "region" not in self.text
        is_duplicate = token.book in originals and is_selected(originals[token.book])
        return {(True, True): "both", (True, False): "header", (False, True): "duplicate"}.get(
            (is_header, is_duplicate)
        )

    def _list_hits(self, regions, max_hits=None):
        spans = [
            (tokens, *span)
            for tokens in regions
            for span in select_spans(
                [(start, end) for start, ends in self._find_ends(tokens).items() for end in ends], self.strategy
            )
        ]
        hits = []
        for tokens, start, end in spans[:max_hits]:
            if self._expansion in ("left ", ""):
                start -= tokens[start].position
            while self._expansion in ("right ", "") and end < len(tokens) and tokens[end].position:
                end += 1
            hits.append((tokens[start].book, *tokens[start][2:4], end - start))
        return sorted(set(hits))

    def _find_ends(self, tokens):
        """Return the ends of the matches, by start."""
        indices = range(len(tokens))
        ends = {start: self._match_from(tokens, start, self._pattern, self._constraints) for start in indices}
        if not self._contained_pattern:
            return ends
        inner_spans = [
            (start, end) for start in indices for end in self._match_from(tokens, start, self._contained_pattern)
        ]

        def is_containing(start, end):
            return any(start <= inner_start and inner_end <= end for inner_start, inner_end in inner_spans)

        return {
            start: [end for end in ends[start] if is_containing(start, end) != self._is_containing_negated]
            for start in indices
        }

    def _match_from(self, tokens, start, pattern, constraints=()):
        last = start + 1
        while last < min(len(tokens), start + 500) and not (self._within and tokens[last].position == 0):
            last += 1
        reached = pattern({(start, (("match", tokens[start]),))}, tokens, last)
        return sorted(
            {
                end
                for end, labels in reached
                if end > start
                and all(predicate(None, {**dict(labels), "matchend": tokens[end - 1]}) for predicate in constraints)
            }
        )

    def _draw_boolean(self, probability):
        return self._random.random() < probability

    def _generate_concatenation(self, depth, needs_token=False):
        parts = [self._generate_repetition(depth) for _ in range(self._random.randint(1, 3 - min(depth, 1)))]
        if needs_token and all(text in ("<s>", "</s>") for text, _ in parts):
            parts.append(self._generate_token())

        def match(states, *text):
            for _, part in parts:
                states = part(states, *text)
            return states

        return " ".join(text for text, _ in parts), match

    def _generate_repetition(self, depth):
        if not depth and self._draw_boolean(0.06):
            return "<s/>", _match_sentence
        if self._draw_boolean(0.07):
            boundary = self._random.choice(["<s>", "</s>"])
            return boundary, lambda states, tokens, _: {
                state for state in states if state[0] == len(tokens) or not tokens[state[0]].position
            }
        text, inner = self._generate_group(depth) if depth < 2 and self._draw_boolean(0.2) else self._generate_token()
        if self._draw_boolean(0.65):
            return text, inner
        counts = {"?": (0, 1), "{2}": (2, 2), "{0,2}": (0, 2), "{1,3}": (1, 3)}
        if not depth and text.startswith('[tag="'):  # unbounded repetition of other tokens is too slow for brute force
            counts |= {"*": (0, 500), "+": (1, 500), "{2,}": (2, 500)}
        quantifier, (min_count, max_count) = self._random.choice(list(counts.items()))

        def match(states, *text):
            end_states = set()
            for count in range(max_count + 1):
                end_states |= states if count >= min_count else set()
                if not (states := inner(states, *text)):
                    break
            return end_states

        return text + quantifier, match

    def _generate_group(self, depth):
        options = [self._generate_concatenation(depth + 1, needs_token=True) for _ in range(self._random.randint(1, 2))]
        text = f"({' | '.join(text for text, _ in options)})"
        return text, lambda *arguments: set().union(*(option(*arguments) for _, option in options))

    def _generate_token(self):
        if self._draw_boolean(0.15):
            text, predicate = "[]", lambda *_: True
        elif self._draw_boolean(0.15):
            text, folded = self._random.choice(list(BARE_WORDS.items()))
            text, predicate = text if '"' in text else f'"{text}"', lambda token, _: WORDS[token.word][0] == folded
        else:
            text, predicate = self._generate_predicate(0, list(self._labels))
            text = f"[{text}]"
        label = self._random.choice("ab") if self._draw_boolean(0.2) else None
        self._labels += [label] if label else []

        def match(states, tokens, last):
            passed = (
                (position, dict(labels))
                for position, labels in states
                if position < last and predicate(tokens[position], dict(labels))
            )
            return {
                (position + 1, tuple(sorted((labels | ({label: tokens[position]} if label else {})).items())))
                for position, labels in passed
            }

        return f"{label}:{text}" if label else text, match

    def _generate_predicate(self, depth, labels, is_global=False):
        if depth < 2 and self._draw_boolean(0.25):
            (first_text, first), (other, second) = (
                self._generate_predicate(depth + 1, labels, is_global) for _ in range(2)
            )
            return self._random.choice(
                [
                    (f"({first_text}) & ({other})", lambda *arguments: first(*arguments) and second(*arguments)),
                    (f"{first_text} | {other}", lambda *arguments: first(*arguments) or second(*arguments)),
                    (f"!({first_text})", lambda *arguments: not first(*arguments)),
                ]
            )
        attribute, is_negated = self._random.choice([*VALUES, "tag", "tag", "word"]), self._draw_boolean(0.2)
        label = self._random.choice(labels) if is_global or (labels and self._draw_boolean(0.1)) else None
        left = f"{label + '.' if label else ''}{attribute}{'!=' if is_negated else '='}"
        if labels and attribute in ("word", "folded", "wholetag") and self._draw_boolean(0.6):
            other = self._random.choice(labels)

            def is_same(token, labelled_tokens):
                pair = (labelled_tokens.get(label) if label else token, labelled_tokens.get(other))
                return (
                    None not in pair
                    and list_attribute_values(pair[0], attribute) == list_attribute_values(pair[1], attribute)
                ) != is_negated

            return f"{left}{other}.{attribute}", is_same
        typed, regex = self._random.choice(list(VALUES[attribute].items()))

        def has_value(token, labelled_tokens):
            token = labelled_tokens.get(label) if label else token
            return (
                bool(token and any(re.fullmatch(regex, value) for value in list_attribute_values(token, attribute)))
                != is_negated
            )

        return f'{left}"{typed}"', has_value


def _match_sentence(states, tokens, last):
    boundaries = [index for index, token in enumerate(tokens) if not token.position] + [len(tokens)]
    end_by_start = dict(pairwise(boundaries))
    return {
        (end_by_start[start], labels)
        for start, labels in states
        if start in end_by_start and end_by_start[start] <= last
    }


def select_spans(spans, strategy):
    """Return those of the sorted (start, end) `spans` that `strategy` keeps."""
    if strategy == "all":
        return spans
    spans = sorted(dict(spans if strategy == "longest" else reversed(spans)).items())

    def list_neighbors(index):
        return spans[max(index - 200, 0) : index] + spans[index + 1 : index + 200]

    is_dominated = {
        "traditional": lambda *_: False,
        "standard": lambda candidate, other: other[1] == candidate[1] and other[0] < candidate[0],
        "shortest": lambda candidate, other: candidate[0] <= other[0] and other[1] <= candidate[1],
        "longest": lambda candidate, other: other[0] <= candidate[0] and candidate[1] <= other[1],
    }[strategy]
    return [
        span
        for index, span in enumerate(spans)
        if not any(is_dominated(span, other) for other in list_neighbors(index))
    ]


def list_hit_locations(lines):
    return list(
        zip(*(lines[name].to_pylist() for name in ("doc_id", "sentence_id", "position", "length")), strict=True)
    )
