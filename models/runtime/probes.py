"""A few inputs on which a faster build of a model must agree with the original."""

import numpy as np
from PIL import Image

TEXTS = [
    "ok",
    "Not bad at all",
    "Why is the app down again?!",
    "The meeting was moved to Thursday at 10.",
    "Absolutely thrilled with the new seats 😍",
    "I wanted to like it, but the ending made no sense",
    "Der Zug hatte schon wieder vierzig Minuten Verspätung",
    "Prices start at $19 and the store opens at nine, according to the notice on the door",
    "Support answered within minutes, although it took them a week to send the right part",
    "La comida estaba buena, pero el servicio fue lentísimo y nadie nos pidió disculpas",
    "They say the update brings a new editor and fewer ads. We will see how that goes. " * 3,
]


def frames(size: int) -> list[np.ndarray]:
    """Edges, gradients and texture, in different colours."""
    shapes = [
        Image.effect_mandelbrot((size, size), (-2, -1.2, 0.6, 1.2), 30),
        Image.radial_gradient("L").resize((size, size)),
        Image.fromarray(np.random.default_rng(0).integers(256, size=(9, 9), dtype=np.uint8)),
    ]
    planes = np.stack([np.asarray(shape.resize((size, size))) for shape in shapes], axis=2)
    return [np.roll(planes, turn, axis=2) for turn in range(3)]
