"""Unusual names in clips, through `moodstream score`: those found, and those found unsaid."""

import random
import re
import tempfile
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.deployment import Posts, read_posts, score_sets
from benchmarks.synthetic_speech import VOICES, speak, write_clip

# Made-up names, each with a common word or name that sounds like it. No choice may see `test`.
NAMES = {
    "dev": """Vexley:Wesley Nuvora:Aurora Tavolo:Apollo Krendle:Kindle Olivex:olives Zentiq:antique
        Marbly:marble Quorra:Laura Drayvo:Bravo Lumetta:Loretta Pixora:Pixar Wendara:Windows
        Fyzzle:puzzle Corvana:Havana Truvio:trivia Skedaddo:Colorado Bluefynn:muffin Yondr:wonder
        Halcyo:calcium Rydeway:Friday Movique:movies Sparrowly:narrowly Glimmo:limo
        Ozmera:Amtrak""",
    "test": """Brexley:Bentley Velora:Valerie Kandrix:Hendrix Tolvia:Bolivia Nimbly:Wembley
        Zappora:Sephora Quenby:Quincy Florvex:Florence Dashlo:Oslo Mirvana:Nirvana Trekka:Becca
        Solvya:Sylvia Pandello:Pandora Wyzely:widely Grubbin:Dublin Cartova:Moldova Hexly:Leslie
        Roamio:radio Swiftlane:Switzerland Umbrio:Ontario Joltera:Voltaire Kwikbus:Columbus
        Lyndra:laundry Embarq:Denmark""",
}
CLIPS, ALIKE_CLIPS = 42, 12
_PLAIN = re.compile(r"[A-Za-z ,.!?']{30,90}")


def sentences(data_dir: Path, split: str) -> list[str]:
    """Real tweets that can be read aloud, with a gap for their one brand."""
    posts = read_posts(data_dir / "pool" / "megabus-tweets.jsonl.gz")
    texts = (re.subn("(?i)megabus", "{}", post["text"]) for post in posts)
    plain = {
        text for text, gaps in texts if gaps == 1 and _PLAIN.fullmatch(text.replace("{}", "", 1))
    }
    return sorted(plain)[split == "test" :: 2]


def clips(folder: Path, split: str, data_dir: Path) -> dict[str, Posts]:
    """Each says two names, or two of the words that only sound like one."""
    rng, alike = random.Random(split), dict(pair.split(":") for pair in NAMES[split].split())
    frames, names = sentences(data_dir, split), list(alike)
    sets: dict[str, Posts] = {"names": [], "alike": []}
    for kind, count in (("names", CLIPS), ("alike", ALIKE_CLIPS)):
        turns = [name for _ in range(count) for name in rng.sample(names, len(names))]
        for at in range(count):
            two, file = turns[2 * at : 2 * at + 2], folder / f"{kind}-{at}.mp4"
            said = [rng.choice(frames).format(n if kind == "names" else alike[n]) for n in two]
            write_clip(file, np.concatenate(speak(said, VOICES[at % len(VOICES)])))
            sets[kind].append({"video": {"path": str(file)}, "meta": {"names": two, "said": said}})
    return sets


def main(
    test: Annotated[bool, typer.Option(help="The held-out names, once a choice is made.")] = False,
    data_dir: Path = Path("../shared/data"),
) -> None:
    split = "test" if test else "dev"
    terms = [pair.partition(":")[0] for pair in NAMES[split].split()]
    with tempfile.TemporaryDirectory() as folder:
        results = score_sets(clips(Path(folder), split, data_dir), "--terms", ",".join(terms))
    found: dict[str, list[bool]] = {"said": [], "not said": [], "like a word that was said": []}
    for kind, clip_results in results.items():
        for result in clip_results:
            own = "said" if kind == "names" else "like a word that was said"
            for name in terms:
                group = own if name in result["meta"]["names"] else "not said"
                found[group].append(name in result["terms"])
    for group, hits in found.items():
        print(f"Names {group}: {sum(hits)} of {len(hits):,} found, {np.mean(hits):.1%}")


if __name__ == "__main__":
    typer.run(main)
