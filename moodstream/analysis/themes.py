"""Themes: groups of posts that mean the same, each with a name and the posts that show it best."""

import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from moodstream.analysis.phrases import Phrase, Phrases, Usual, distinct
from moodstream.analysis.words import wording
from moodstream.feeds.terms import Terms
from moodstream.records.trends import Example

THEMES, EXAMPLES = 8, 3
# Two more groups than are shown take in what belongs nowhere.
GROUPS, FEWEST_POSTS = THEMES + 2, 3
# Most of what the posts have in common is taken out. With all of it, like posts would seem unlike.
CENTRING = 0.8
# Cosines, after that.
SAME_THEME, BELONGS = 0.65, 0.25
CANDIDATES = 20
# Shares of a theme's posts: the least for a phrase of its name, and for the name to be typical.
RAREST, TYPICAL = 0.04, 0.1
VARIOUS = "various: "
NO_THEME = -1

Embed = Callable[[Sequence[str]], np.ndarray]


class Said(NamedTuple):
    """A post, which stands for its copies too."""

    example: Example
    is_clear: bool  # its verdict is strong, and the post as a whole does not lean the other way


class Themes:
    def __init__(
        self,
        posts: Sequence[Said],
        vectors: np.ndarray,
        others: Sequence[str],
        terms: Terms,
        embed: Embed,
    ) -> None:
        """Names are words that are rare in the `others`, and in the other themes."""
        self._mean = CENTRING * vectors.mean(0) if posts else 0
        points = self._centred(vectors)
        every = np.array([post.example.copies for post in posts], int)
        # Many copies of one text are news, but not as much as that many people's own words.
        weights = 1 + np.log(every)
        self._centres = _centres(points, weights, every)
        self._shown = np.arange(len(self._centres))
        groups = self.of(vectors)
        wordings = [wording(post.example.text, terms) for post in posts]
        usual = [wording(text, terms) for text in others]
        self.names: list[str] = []
        self.examples: list[list[Example]] = []
        self._shown = np.full(len(self._centres), NO_THEME)
        sizes = np.bincount(groups[groups >= 0], weights[groups >= 0], len(self._centres))
        for group in np.argsort(-sizes, kind="stable"):
            members = np.flatnonzero(groups == group).tolist()
            copies = [posts[at].example.copies for at in members]
            if sum(copies) < FEWEST_POSTS or len(self.names) == THEMES:
                continue
            outside = Usual(
                [*usual, *(wordings[at] for at in np.flatnonzero(groups != group).tolist())]
            )
            # One much copied headline must not name a theme that is mostly other posts.
            capped = [min(n, FEWEST_POSTS) if 5 * n >= sum(copies) else 1 for n in copies]
            phrases = Phrases([wordings[at] for at in members], capped, outside).best(CANDIDATES)
            fit = points[members] @ self._centres[group]
            name, holders = self._name(phrases, capped, self._centres[group], embed)
            fit += [0.2 * (at in holders) + 0.1 * np.log(count) for at, count in enumerate(copies)]
            examples = telling([posts[at] for at in members], fit)
            if name := name or _opening(examples):
                if name not in self.names:
                    self.names.append(name)
                    self.examples.append(examples)
                self._shown[group] = self.names.index(name)

    def of(self, vectors: np.ndarray) -> np.ndarray:
        """Each post's place in `names`, or NO_THEME."""
        if not len(self._centres):
            return np.full(len(vectors), NO_THEME)
        likeness = self._centred(vectors) @ self._centres.T
        belongs = (likeness.max(1) >= BELONGS) & vectors.any(1)
        return np.where(belongs, self._shown[likeness.argmax(1)], NO_THEME)

    def _centred(self, vectors: np.ndarray) -> np.ndarray:
        return unit(vectors - self._mean)

    def _name(
        self, phrases: list[Phrase], copies: list[int], centre: np.ndarray, embed: Embed
    ) -> tuple[str, set[int]]:
        """Phrases that are frequent and near in meaning, until they have about three words."""

        def share(holders: set[int]) -> float:
            return sum(copies[at] for at in holders) / sum(copies)

        if not (phrases := [phrase for phrase in phrases if share(phrase.posts) >= RAREST]):
            return "", set()
        fit = self._centred(embed([phrase.text for phrase in phrases])) @ centre
        worth = {
            phrase.text: max(near + 0.2, 0.01)
            * phrase.merit**0.4
            * (1.3 if phrase.stems[1:] else 1)
            for phrase, near in zip(phrases, fit, strict=True)
        }
        first, *rest = distinct(sorted(phrases, key=lambda phrase: -worth[phrase.text]))
        chosen = [first]
        for phrase in (phrase for phrase in rest if len(phrase.posts) > 1):
            words = sum(len(other.stems) for other in chosen)
            if words < 3 and worth[phrase.text] > 0.2 * words * worth[first.text]:
                chosen.append(phrase)
        name, holders = ", ".join(p.text for p in chosen), {at for p in chosen for at in p.posts}
        return name if share(holders) >= TYPICAL else f"{VARIOUS}{name}", holders


def telling(posts: Sequence[Said], fit: Sequence[float] | np.ndarray) -> list[Example]:
    best = np.argsort(-np.asarray(fit), kind="stable")
    return [posts[at].example for at in best if posts[at].is_clear][:EXAMPLES]


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def _opening(examples: list[Example]) -> str:
    """Posts in several languages may share no word."""
    return f"“{examples[0].text[:40].strip()}…”" if examples else ""


def _centres(points: np.ndarray, weights: np.ndarray, copies: np.ndarray) -> np.ndarray:
    if not len(points):
        return points
    from sklearn.cluster import KMeans  # slow to import

    count = min(GROUPS, max(len(points) // FEWEST_POSTS, min(len(points), FEWEST_POSTS)))
    with warnings.catch_warnings(action="ignore"):  # of fewer distinct points than groups
        found = KMeans(count, n_init=6, random_state=0).fit(points, sample_weight=weights)
    sums = np.stack(
        [weights[found.labels_ == at] @ points[found.labels_ == at] for at in range(count)]
    )
    while len(sums) > 1:
        likeness = np.triu(unit(sums) @ unit(sums).T, 1)
        if likeness.max() < SAME_THEME:
            break
        first, second = np.unravel_index(likeness.argmax(), likeness.shape)
        sums[first] += sums[second]
        sums = np.delete(sums, second, 0)
    sizes = np.bincount((points @ unit(sums).T).argmax(1), copies, len(sums))
    return unit(sums[sizes >= FEWEST_POSTS])
