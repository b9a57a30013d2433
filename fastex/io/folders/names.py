"""What the names of folders say about the images in them: class, group and part."""

import re
from collections.abc import Iterable

type Trail = list[str]  # The folders between the root and a file.

_PART_WORDS = {
    **dict.fromkeys(["train", "training", "trn", "trainval"], "train"),
    **dict.fromkeys(["val", "valid", "validate", "validation", "dev"], "validation"),
    **dict.fromkeys(["test", "testing", "tests", "tst", "holdout"], "test"),
    **dict.fromkeys(["eval", "evaluation"], "either"),  # Validation beside a test part, or test.
}
_WRAPPERS = "images", "image", "imgs", "img", "data"  # Between a part and its classes.
_UNLABELLED = re.compile("pred|unlabel|unknown|unseen|infer|submi", re.IGNORECASE)
_LABEL_WORDS = frozenset("mask masks label labels gt annot annotation annotations truth".split())


def read_names(trails: list[Trail]) -> tuple[list[str], list[str], list[str]]:
    """Each image's class, group and part, or "" where it has none."""
    outer = _outer_parts(trails)
    if outer:
        parts, trails = _inside_parts(outer, trails)
        pairs = zip(_level(trails, depth=0), parts, strict=True)
        labels = [label if part else "" for label, part in pairs]
        return _one_spelling(labels, parts), _level(trails, depth=1), parts
    parts = _inner_parts(trails)
    has_groups_below = parts and any(_level(trails, depth=2))
    return _level(trails, depth=0), _level(trails, depth=2 if has_groups_below else 1), parts


def _level(trails: list[Trail], depth: int) -> list[str]:
    return [trail[depth] if depth < len(trail) else "" for trail in trails]


def _children(trails: list[Trail]) -> dict[str, set[str]]:
    """The names of the subfolders of each top folder."""
    children: dict[str, set[str]] = {}
    for top, *below in filter(None, trails):
        children.setdefault(top, set()).update(below[:1])
    return children


def _outer_parts(trails: list[Trail]) -> dict[str, str]:
    """The part of each top folder, if they are parts. A class may be called "train" too."""
    children = _children(trails)
    meanings = _meanings(children)
    kinds = set(meanings.values())
    if _are_several(kinds):  # Beside two parts that hold classes, another is "unlabelled" or so.
        return meanings if any(children.values()) or "" not in kinds else {}
    # A lone training part holds classes, and the names of the others show that they are none.
    training = [name for name in children if meanings[name] == "train" and children[name]]
    is_plain = len(training) == 1 or any(name.isalpha() for name in training)  # Not kinds of train.
    others = [name for name in children if name not in training]
    are_aside = all(_holds_labels(name) or _UNLABELLED.search(name) for name in others)
    return meanings if is_plain and are_aside else {}


def _inside_parts(meanings: dict[str, str], trails: list[Trail]) -> tuple[list[str], list[Trail]]:
    """Each image's part, and its folders from its class down.

    A part may keep all in one folder that is no class, as in train/images/<class>, and its masks
    in another.
    """
    wrappers = {}
    for top, below in _children(trails).items():
        rest = [name for name in below if not _holds_labels(name)]
        if len(rest) == 1 and rest[0].lower() in (top.lower(), *_WRAPPERS):
            wrappers[top] = rest[0]

    parts = []
    inner_trails = []
    for trail in trails:
        top = trail[0] if trail else ""
        is_wrapped = top in wrappers
        is_beside_wrapper = is_wrapped and trail[1:2] != [wrappers[top]]
        parts.append("" if is_beside_wrapper else meanings.get(top, ""))
        inner_trails.append(trail[2:] if is_wrapped else trail[1:])
    return parts, inner_trails


def _inner_parts(trails: list[Trail]) -> list[str]:
    """Each image's part, if the class folders hold parts."""
    children = _children(trails)
    meanings = _meanings({*below for below in children.values()})
    kinds = set(meanings.values())
    is_each_split = all(_are_several(map(meanings.__getitem__, one)) for one in children.values())
    if _are_several(kinds) and ("" not in kinds or (is_each_split and "train" in kinds)):
        return [meanings.get(name, "") for name in _level(trails, depth=1)]
    return []


def _are_several(parts: Iterable[str]) -> bool:
    return len(set(parts) - {""}) > 1


def _one_spelling(labels: list[str], parts: list[str]) -> list[str]:
    """Give a class the training part's spelling, where another part's differs only in case."""
    trained = {label for label, part in zip(labels, parts, strict=True) if part == "train"}
    spellings = {label.casefold(): label for label in sorted(trained)}
    return [one if one in trained else spellings.get(one.casefold(), one) for one in labels]


def _meanings(names: Iterable[str]) -> dict[str, str]:
    """The part that each of some sibling folders stands for, or ""."""
    meanings = {name: _part_of(name) for name in names}
    with_images = {part for name, part in meanings.items() if not _holds_labels(name)}
    for name, part in meanings.items():
        if _holds_labels(name) and part in with_images:  # As "train_masks" is, beside "train".
            meanings[name] = ""
    either = "validation" if "test" in meanings.values() else "test"
    return {name: either if part == "either" else part for name, part in meanings.items()}


def _part_of(name: str) -> str:
    """The part that a name such as "Train", "valid_set" or "seg_test" stands for, or ""."""
    words = [re.sub("(data)?set$|data$|images$", "", word) for word in _words(name)]
    parts = {_PART_WORDS[word] for word in words if word in _PART_WORDS}
    if parts == {"train", "validation"}:
        return "train"
    return parts.pop() if len(parts) == 1 else ""


def _holds_labels(name: str) -> bool:
    return not _LABEL_WORDS.isdisjoint(_words(name))


def _words(name: str) -> set[str]:
    """Split at marks and digits, both with and without capitals, as in "TrainSplit"."""
    pieces = re.findall("[A-Za-z]+", name) + re.findall("[A-Z][a-z]+", name)
    return {piece.lower() for piece in pieces}
