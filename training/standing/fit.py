"""Fit the models in mnemeter/standing/models.npz. Needs PyTorch; README.md has the command."""

import argparse
import random
from collections import Counter, defaultdict
from pathlib import Path
from zlib import crc32

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from examples import (
    BYSTANDERS,
    KINDS,
    Company,
    encode,
    groups,
    introductions,
    joined,
    labelled,
    with_asides,
    written_turns,
)
from mnemeter.standing import networks, wording
from mnemeter.text.sentences import Layout

GRAM_DROPOUT, VECTOR_DROPOUT, WITHOUT_VECTOR = 0.35, 0.3, 0.3
VOTERS = 3
DOUBT = 0.03  # in each label, so that no one word becomes decisive
LASTING = list(KINDS.values())
# For each label: the classes that it may be, that loss's weight, and whether it states something.
TARGETS = {kind: ([kind], 1.0, 1.0) for kind in LASTING} | {
    "O": (LASTING, 0.2, 1.0),
    "R": (LASTING, 0.05, 1.0),
    "B": (LASTING, 0.0, None),
    "": (LASTING, 0.0, None),
    "request": (["request"], 1.0, 0.0),
    "not": (["nothing", "request"], 1.0, 0.0),
    "other": (["nothing"], 1.0, None),
    "chatter": (["nothing"], 1.0, 0.0),
    "passing": (["nothing"], 1.0, 0.0),
}


def held_out(source):
    return crc32(source.encode()) % 6 == 0


class Words:
    def __init__(self, texts):
        counts = Counter(gram for text in set(texts) for gram in wording.grams(wording.pieces(text)))
        self.grams = sorted(gram for gram, count in counts.items() if count >= 5)
        self._rows = {gram: row for row, gram in enumerate(self.grams, 1)}

    def bags(self, texts):
        bags = np.zeros((len(texts), 80), int)
        for bag, text in zip(bags, texts, strict=True):
            rows = sorted(self._rows[g] for g in wording.grams(wording.pieces(text)) if g in self._rows)[:80]
            bag[: len(rows)] = rows
        return torch.tensor(bags)


class Reader(nn.Module):
    """`networks.Reader`: the first layer of each model."""

    def __init__(self, words, size):
        super().__init__()
        self.vector = nn.Linear(384, size)
        self.grams = nn.EmbeddingBag(len(words.grams) + 1, size, mode="sum", padding_idx=0)
        nn.init.zeros_(self.grams.weight)

    def forward(self, vectors, bags):
        weights = F.dropout(torch.ones(bags.shape), GRAM_DROPOUT, self.training) * 0.6
        words = self.grams(bags, per_sample_weights=weights)
        return self.vector(F.dropout(8 * vectors, VECTOR_DROPOUT, self.training)) + words

    def export(self, name):
        weights = {
            "vector": 8 * self.vector.weight.T,
            "bias": self.vector.bias,
            "grams": 0.6 * self.grams.weight[1:],
        }
        return {f"{name}.{part}": value for part, value in weights.items()}


class Head(nn.Sequential):
    def __init__(self, inputs, outputs):
        super().__init__(nn.Linear(inputs, 96), nn.ReLU(), nn.Dropout(0.2), nn.Linear(96, outputs))

    def export(self, name):
        weights = {
            "hidden": self[0].weight.T,
            "hidden_bias": self[0].bias,
            "out": self[3].weight.T,
            "out_bias": self[3].bias,
        }
        return {f"{name}.{part}": value for part, value in weights.items()}


def train(modules, loss, rows, epochs, batch=256, rate=5e-3, decay=0.05):
    model = nn.ModuleList(modules)
    optimiser = torch.optim.AdamW(model.parameters(), rate, weight_decay=decay, fused=True)
    for epoch in range(epochs):
        optimiser.param_groups[0]["lr"] = rate * (1 - epoch / epochs)
        for chosen in rows[torch.randperm(len(rows))].split(batch):
            optimiser.zero_grad()
            loss(chosen).backward()
            optimiser.step()
    model.eval().requires_grad_(False)


def split(sources, validate):
    out = torch.tensor([validate and held_out(source) for source in sources])
    return torch.where(~out)[0], torch.where(out)[0]


def fit_sentences(turns, sources, words, validate):
    """What kind of thing each sentence of a turn says, given the sentences around it."""
    labels = [label for turn in turns for label in turn.labels]
    vectors = torch.tensor(np.concatenate([turn.vectors for turn in turns]))
    bags = words.bags([turn.sentence(place) for turn in turns for place in range(len(turn.spans))])
    layouts = torch.tensor(networks.layout_bits([int(one) for turn in turns for one in turn.layouts]))
    targets = [TARGETS.get(label, TARGETS["not"]) for label in labels]
    allowed = torch.tensor([[name in target[0] for name in networks.CLASSES] for target in targets])
    weights = torch.tensor([target[1] for target in targets])
    states = torch.tensor([-1.0 if target[2] is None else target[2] for target in targets])
    sizes = torch.tensor([len(turn.spans) for turn in turns])
    firsts = sizes.cumsum(0) - sizes
    reader, layout, head = (
        Reader(words, 48),
        nn.Linear(len(Layout) + 1, 48, bias=False),
        Head(144, len(networks.CLASSES) + 1),
    )

    def forward(chosen, without):
        places = torch.arange(sizes[chosen].max())
        real = places < sizes[chosen, None]
        rows = (firsts[chosen, None] + places)[real]
        bare = (torch.rand(len(chosen), 1) < without).expand(real.shape)[real][:, None].float()
        own = reader(vectors[rows] * (1 - bare), bags[rows]) + layout(torch.cat([layouts[rows], bare], 1))
        own = F.dropout(own.relu(), 0.1, reader.training)
        grid = torch.zeros(*real.shape, own.shape[1]).index_put((real,), own)
        before = F.pad(grid.cummax(1)[0], (0, 0, 1, -1))
        after = F.pad(grid.flip(1).cummax(1)[0], (0, 0, 1, -1)).flip(1)
        return rows, head(torch.cat([own, before[real], after[real]], 1))

    def loss(chosen):
        rows, out = forward(chosen, WITHOUT_VECTOR)
        kind = out[:, :-1].logsumexp(1) - out[:, :-1].masked_fill(~allowed[rows], -1e4).logsumexp(1)
        stated = F.binary_cross_entropy_with_logits(out[:, -1], states[rows].clamp(0), reduction="none")
        return (weights[rows] * kind + 0.5 * (states[rows] >= 0) * stated).mean()

    fitting, checking = split(sources, validate)
    train([reader, layout, head], loss, fitting, 10, batch=192)
    for without in (0, 1) if validate else ():
        rows, out = forward(checking, without)
        lasting, stated = out[:, :-1].softmax(1)[:, 2:].sum(1), out[:, -1].sigmoid()
        print(
            "Words alone" if without else "With vectors",
            "\nlabel: count, lasting at 0.3 0.5 0.7, states at 0.3 0.5",
        )
        for label in sorted(set(labels) - {""}):
            own = torch.tensor([labels[row] == label for row in rows])
            shares = [lasting[own] > cut for cut in (0.3, 0.5, 0.7)] + [
                stated[own] > cut for cut in (0.3, 0.5)
            ]
            print(f"  {label}: {own.sum()}", *(f"{share.float().mean():.2f}" for share in shares))
    return reader.export("sentence") | head.export("sentence") | {"sentence.layout": layout.weight.T}


def fit_intents(turns, words, validate):
    vectors = torch.tensor(np.concatenate([turn.vectors for turn in turns]))
    bags = words.bags([turn.text for turn in turns])
    wanted = torch.tensor([networks.INTENTS.index(turn.labels[0]) for turn in turns])
    reader = Reader(words, len(networks.INTENTS))

    def loss(rows):
        kept = torch.rand(len(rows), 1) >= 0.4
        return F.cross_entropy(reader(vectors[rows] * kept, bags[rows]), wanted[rows])

    fitting, checking = split([turn.source for turn in turns], validate)
    train([reader], loss, fitting, 20, rate=6e-2, batch=256, decay=0.01)
    for share in (1, 0) if validate else ():
        chances = reader(share * vectors[checking], bags[checking]).softmax(1)
        for place, name in enumerate(networks.INTENTS):
            own = wanted[checking] == place
            rates = (
                f"{(chances[rows, place] > cut).float().mean():.3f}"
                for cut in (0.5, 0.8)
                for rows in (own, ~own)
            )
            print(f"vectors {share}, {name}: found and false at 0.5, 0.8:", *rates)
    return reader.export("intent")


class Lines:
    """Every line twice: row 2n as it is alone, and row 2n + 1 as it is among other sentences."""

    def __init__(self, forms, words, idle):
        self.words, self.chance = words, random.Random(0)
        self.row = {text: 2 * place for place, text in enumerate(forms)}
        self.vectors = torch.tensor(np.array([both[form] for both in forms.values() for form in (0, -1)]))
        self.bags = words.bags(list(forms)).repeat_interleave(2, 0)
        self.terms = np.array([wording.content_terms(wording.pieces(text)) for text in forms]).repeat(2, 0)
        self.idle = torch.tensor([self.pick(text) for text in idle])

    def pick(self, text):
        return self.row[text] + self.chance.randrange(2)

    def __getitem__(self, rows):
        return self.vectors[rows], self.bags[rows]


class Topic(nn.Module):
    """Brings sentences on one attribute together whatever its value, and a fact near what it bears on."""

    def __init__(self, lines, chosen, bearing):
        super().__init__()
        self.reader = Reader(lines.words, 48)
        self.direct, self.out = (nn.Linear(size, networks.TOPIC_SIZE, bias=False) for size in (384, 48))
        centred = lines.vectors[::8] - lines.vectors.mean(0)
        self.direct.weight.data = torch.linalg.svd(centred, full_matrices=False)[2][
            : networks.TOPIC_SIZE
        ].clone()
        nn.init.normal_(self.out.weight, std=0.01)
        namesakes = defaultdict(list)
        for group in chosen:
            namesakes[group.name] += group.lines["R"]
        pairs = [(fact, request, fact) for fact, request in bearing] * 3
        for group in chosen:
            for one, other in ("OR", "QO", "QR"):
                pairs += [(a, b, group.name) for a in group.lines[one] for b in group.lines[other]]
            pairs += [(a, lines.chance.choice(namesakes[group.name]), group.name) for a in group.lines["O"]]
        table = torch.tensor([(lines.pick(a), lines.pick(b), crc32(name.encode())) for a, b, name in pairs])

        def loss(rows):
            first, second, names = table[rows].T
            alike, own = self(*lines[first]) @ self(*lines[second]).T, torch.arange(len(rows))
            logits = (12 * alike).masked_fill((names[:, None] == names) & (own[:, None] != own), -1e4)
            # Staying near the encoder's own cosines keeps subjects that the examples lack.
            drift = F.mse_loss(alike, lines.vectors[first] @ lines.vectors[second].T)
            return F.cross_entropy(logits, own) + F.cross_entropy(logits.T, own) + 15 * drift

        train([self], loss, torch.arange(len(table)), 3, rate=2.5e-3, decay=0)

    def forward(self, vectors, bags):
        direct = self.direct(F.dropout(vectors, 0.1, self.training))
        return F.normalize(direct + 0.3 * self.out(self.reader(vectors, bags).relu()), dim=1)

    def export(self):
        return self.reader.export("topic") | {
            "topic.direct": self.direct.weight.T,
            "topic.out": 0.3 * self.out.weight.T,
        }


def pair_examples(lines, chosen, topic):
    """Rows of earlier, later, whether it replaces and whether they are of one group; and their figures."""
    topics, pick, chance = topic(*lines[:]), lines.pick, lines.chance
    asked = lines.vectors[[lines.row[group.lines["Q"][0]] for group in chosen]]
    names = torch.tensor([crc32(group.name.encode()) for group in chosen])
    laters = torch.tensor(
        [(pick(t), n) for n, g in enumerate(chosen) for mark in "ORB" for t in g.lines[mark]]
    )

    def strangers(earlier, crowd, count):
        """The likeliest in a crowd of sentences on other attributes."""
        return [
            (earlier, int(b), False, False) for b in crowd[(topics[crowd] @ topics[earlier]).topk(count)[1]]
        ]

    found = []
    for group, question, name in zip(chosen, asked, names, strict=True):
        old, new = group.lines["O"], group.lines["R"]
        found += [
            (pick(a), pick(b), mark == "R", True) for a in old for mark in "RB" for b in group.lines[mark]
        ]
        again = chance.choice(old + new)
        found += [(pick(a), pick(b), False, True) for a, b in (chance.sample(old * 2, 2), (again, again))]
        others = (asked @ question < 0.45) & (names != name)
        for earlier in map(pick, [*old[:2], chance.choice(new)]):
            crowd = laters[torch.randint(len(laters), (120,))]
            found += strangers(earlier, crowd[others[crowd[:, 1]], 0], 2)
        # Small talk that passed for a statement neither replaces nor is replaced.
        talk = lines.idle[torch.randint(len(lines.idle), (300,))]
        found += strangers(pick(chance.choice(old + new)), talk, 2)
        found += strangers(int(talk[0]), torch.cat([talk[1:100], crowd[:, 0]]), 2)
    table = torch.tensor(found)
    a, b = table[:, 0], table[:, 1]
    overlap = torch.tensor(wording.overlap(lines.terms[a], lines.terms[b]))
    return table, torch.cat([(topics[a] * topics[b]).sum(1, keepdim=True), overlap], 1)


class Pair(nn.Module):
    """Whether the later statement replaces the earlier. Several vote, since each is unsure in its own way."""

    def __init__(self, lines, table, figures):
        super().__init__()
        self.lines, size = lines, networks.CODE_SIZE // VOTERS
        self.reader, self.head = Reader(lines.words, size), Head(3 * size + figures.shape[1], 1)
        self.scale = torch.tensor([6.0] + [2.0] * (figures.shape[1] - 1))
        wanted = table[:, 2] * (1 - 2 * DOUBT) + DOUBT

        def loss(rows):
            return F.binary_cross_entropy_with_logits(self(table[rows], figures[rows]), wanted[rows])

        train([self], loss, torch.arange(len(table)), 4, batch=512, decay=0.2)

    def forward(self, table, figures):
        a, b = (F.dropout(self.reader(*self.lines[rows]).tanh(), 0.15, self.training) for rows in table.T[:2])
        return self.head(torch.cat([a, b, a * b, figures * self.scale], 1))[:, 0]


def as_one(voters):
    """One reader for all the voters, and their heads stacked."""
    readers, heads = (
        [one.reader.export("pair") for one in voters],
        [one.head.export("pair") for one in voters],
    )
    merged = {name: torch.cat([part[name] for part in readers], -1) for name in readers[0]}
    merged |= {name: torch.stack([part[name] for part in heads]) for name in heads[0]}
    merged["pair.hidden"][:, -len(voters[0].scale) :] *= voters[0].scale[:, None]
    return merged


def fit_changes(all_groups, bearing, lines, validate):
    checking = [group for group in all_groups if validate and held_out(group.source)]
    fitting = [group for group in all_groups if not (validate and held_out(group.source))]
    # The voters must see topics as they are on new text, so each half gets those fitted on the other.
    halves = [
        [group for group in fitting if crc32(group.source.encode()) // 6 % 2 == side] for side in (0, 1)
    ]
    crossed = [(half, Topic(lines, other, bearing)) for half, other in zip(halves, halves[::-1], strict=True)]
    topic = Topic(lines, fitting, bearing)
    voters = [
        Pair(lines, *map(torch.cat, zip(*(pair_examples(lines, *half) for half in crossed * 2), strict=True)))
        for _ in range(VOTERS)
    ]
    if validate:
        table, figures = pair_examples(lines, checking, topic)
        chances = (sum(voter(table, figures) for voter in voters) / VOTERS).sigmoid()
        replaces, related = table[:, 2] > 0, table[:, 3] > 0
        print(
            "Closeness of replacements, 5th and 50th centile:", np.quantile(figures[replaces, 0], [0.05, 0.5])
        )
        for cut in (0.1, 0.2, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9):
            kinds = replaces, ~replaces & related, ~related
            print(
                f"At {cut}, replacements, both hold, strangers:",
                *(f"{(chances[k] > cut).float().mean():.3f}" for k in kinds),
            )
    return as_one(voters) | topic.export()


def save(weights, words):
    arrays = {"grams": np.frombuffer("\n".join(words.grams).encode(), "u1")}
    for name, value in weights.items():
        if name.endswith(".grams"):  # the bulk of the file, so a byte each
            scale = value.abs().amax(0).clamp(1e-4) / 127
            arrays |= {name: (value / scale).round().numpy().astype("i1"), name[:-5] + "scale": scale.numpy()}
        else:
            arrays[name] = value.numpy().astype("f2")
    np.savez(networks.WEIGHTS_FILE, **arrays)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path, help="a file that keeps the encoder's vectors between runs")
    parser.add_argument("--validate", action="store_true", help="hold a sixth out, and print figures on it")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)

    company, singles, all_groups = Company(), labelled("sentences-*.txt"), groups()
    lines = [(label, text, text) for label, text, _ in singles]
    lines += [(mark, text, g.source) for g in all_groups for mark in "ORB" for text in g.lines[mark]]
    alone = [joined([(label, text)], text) for label, text, _ in lines]
    among = [company.around(label, text) for label, text, _ in lines]
    bearing = [(text, request) for _, text, request in singles if request]
    queries = [request for _, request in bearing] + [
        text for group in all_groups for text in group.lines["Q"]
    ]
    asked = [joined([("plain", text)], text) for text in dict.fromkeys(queries)]
    intents = [joined([(label, text)], text) for label, text, _ in labelled("intents-*.txt")]
    written = written_turns()
    mixed = with_asides(singles, written) + introductions(singles, all_groups)
    encode([*alone, *(turn for turn, _ in among), *asked, *intents, *written, *mixed], options.cache)

    forms = {turn.text: [turn.vectors[0]] for turn in asked}
    forms |= {
        one.text: [one.vectors[0], turn.vectors[place]]
        for one, (turn, place) in zip(alone, among, strict=True)
    }
    idle = [text for label, text, _ in singles if label in BYSTANDERS or label == "supposition"]
    for turn in written:
        if set(turn.labels) != {"not"}:  # in the others, most are quotations that read like statements
            aside = [n for n, label in enumerate(turn.labels) if label == "not"]
            forms |= {turn.sentence(n): [turn.vectors[n]] for n in aside}
            idle += map(turn.sentence, aside)
    words = Words(
        [*forms, *(t.text for t in intents), *(t.sentence(n) for t in written for n in range(len(t.spans)))]
    )
    # B lines have no target here, and all the O and R lines would outweigh the sentences written for this.
    told = [n for n, (label, _, _) in enumerate(lines) if n < len(singles) or (label != "B" and n % 3 == 0)]
    turns = [alone[n] for n in told] + [among[n][0] for n in told] + 3 * written + mixed
    sources = 2 * [lines[n][2] for n in told] + [turn.source for turn in 3 * written + mixed]
    weights = fit_sentences(turns, sources, words, options.validate)
    weights |= fit_intents(4 * intents + asked, words, options.validate)
    weights |= fit_changes(all_groups, bearing, Lines(forms, words, idle), options.validate)
    save(weights, words)


if __name__ == "__main__":
    main()
