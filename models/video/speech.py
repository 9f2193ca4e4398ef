"""Whisper: timed words from speech, and features of the voice."""

import copy
import zlib
from collections.abc import Sequence

import numpy as np
import torch
from scipy.ndimage import median_filter
from torch import Tensor, nn
from torch.nn import functional
from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration

from moodstream.models.backbones.pretrained import load_config, load_tokenizer, pretrained
from moodstream.models.video.spec import SpeechSpec
from moodstream.models.video.utterances import Span, Track, Word

SAMPLE_RATE = 16_000
FRAME_SECONDS = 0.02
FRAMES_PER_VOICE_STEP = 5
# The voice is read in pieces as short as the clips that it was trained on.
VOICE_PIECE_SECONDS = 4
LOUDNESS = 0.05

# Signs of invented words: Whisper's own doubt, or a loop, which compresses well.
NO_SPEECH_PROBABILITY = 0.6
DOUBTFUL_LOG_PROBABILITY = -1.0
LOOP_COMPRESSION = 2.4
TOKENS_PER_SECOND = 14


class SpeechBackbone(nn.Module):
    def __init__(self, spec: SpeechSpec, dtype: torch.dtype) -> None:
        super().__init__()
        config = load_config(spec)
        self.spec = spec
        self.features: int = config.d_model
        self.whisper = pretrained(
            WhisperForConditionalGeneration, spec, dtype=dtype, attn_implementation="eager"
        )
        # Word times need the decoder's attention weights; the encoder can use the fused op.
        fused = copy.copy(self.whisper.config)
        fused._attn_implementation = "sdpa"
        for layer in self.whisper.model.encoder.layers:
            layer.self_attn.config = fused
        self._spectrogram = pretrained(WhisperFeatureExtractor, spec)
        self._tokenizer = load_tokenizer(spec)
        self.requires_grad_(False).eval()

    @torch.inference_mode()
    def voice(self, samples: np.ndarray, voiced: Sequence[Span]) -> Track:
        """Encoder states ten times a second, from the first speech to the last."""
        first, last = (round(seconds * SAMPLE_RATE) for seconds in (voiced[0][0], voiced[-1][1]))
        encoder, states = self.whisper.model.encoder, []
        pieces = max(round((last - first) / SAMPLE_RATE / VOICE_PIECE_SECONDS), 1)
        for piece in np.array_split(_levelled(samples[first:last]), pieces):
            # The encoder's own forward insists on 30 s, which would cost eight times as much.
            hidden = functional.gelu(encoder.conv1(self._mel(piece, "longest")))
            hidden = functional.gelu(encoder.conv2(hidden)).mT
            hidden = hidden + encoder.embed_positions.weight[: hidden.shape[1]]
            for layer in encoder.layers[: self.spec.voice_layer]:
                hidden = layer(hidden, None)
            states.append(hidden[0].float())
        steps = functional.avg_pool1d(torch.cat(states).T, FRAMES_PER_VOICE_STEP, ceil_mode=True).T
        times = voiced[0][0] + (np.arange(len(steps)) + 0.5) * FRAME_SECONDS * FRAMES_PER_VOICE_STEP
        return Track(times, steps.half().cpu().contiguous())

    @torch.inference_mode()
    def transcribe(self, samples: np.ndarray) -> list[Word]:
        """At most 30 s. A word's text starts with the space before it, in scripts that have one."""
        seconds = len(samples) / SAMPLE_RATE
        encoded = self.whisper.model.encoder(self._mel(_levelled(samples), "max_length"))
        tokens, attention = self._decode(encoded.last_hidden_state, seconds)
        if not tokens:
            return []
        times = _token_times(attention[..., : max(int(seconds / FRAME_SECONDS), 1)])
        words, first = [], 0
        for after in range(1, len(tokens) + 1):
            text = self._tokenizer.decode(tokens[first:after])
            following = self._tokenizer.decode(tokens[after : after + 1]) or " "
            # A token may end inside a character, which decodes as U+FFFD.
            unspaced = text[-1:] >= "\u0e00" and not text.endswith("\ufffd")
            if following.startswith(" ") or unspaced:
                words.append(Word(text, float(times[first]), float(times[after])))
                first = after
        return words

    def _mel(self, samples: np.ndarray, padding: str) -> Tensor:
        samples = np.pad(samples, (0, max(self._spectrogram.n_fft - len(samples), 0)))
        found = self._spectrogram(
            samples, sampling_rate=SAMPLE_RATE, padding=padding, return_tensors="pt"
        )
        return found.input_features.to(self.whisper.device, self.whisper.dtype)

    def _decode(self, encoded: Tensor, seconds: float) -> tuple[list[int], np.ndarray]:
        """Greedy. Returns the tokens, and [heads, tokens + 1, frames] of attention to the audio."""
        rules, past, attention = self.whisper.generation_config, None, []

        def step(*tokens: int) -> Tensor:
            nonlocal past
            output = self.whisper.model.decoder(
                input_ids=torch.tensor([tokens], device=encoded.device),
                encoder_hidden_states=encoded,
                past_key_values=past,
                use_cache=True,
                output_attentions=True,
            )
            past, weights = output.past_key_values, output.cross_attentions
            attention.append(
                torch.stack([weights[at][0, head, -1] for at, head in rules.alignment_heads])
            )
            return self.whisper.proj_out(output.last_hidden_state[0, -1]).float()

        logits = step(rules.decoder_start_token_id)
        no_speech = logits.softmax(0)[rules.no_timestamps_token_id - 1]
        prompt = [rules.no_timestamps_token_id]
        if rules.is_multilingual:
            languages = list(rules.lang_to_id.values())
            prompt[:0] = languages[logits[languages].argmax()], rules.task_to_id["transcribe"]
        attention.clear()
        logits = step(*prompt)

        tokens: list[int] = []
        confidence = []
        room = min(int(TOKENS_PER_SECOND * (seconds + 1)), rules.max_length - 5)
        while True:
            logits[rules.suppress_tokens] = logits[rules.eos_token_id + 1 :] = -torch.inf
            best, token = logits.log_softmax(0).max(0)
            confidence.append(float(best))
            if token == rules.eos_token_id or len(tokens) == room:
                break
            tokens.append(int(token))
            logits = step(tokens[-1])
        if no_speech > NO_SPEECH_PROBABILITY and np.mean(confidence) < DOUBTFUL_LOG_PROBABILITY:
            tokens = []
        if len(tokens) == room and _is_loop(self._tokenizer.decode(tokens)):
            tokens = without_loop(tokens)
        return tokens, torch.stack(attention[: len(tokens) + 1], dim=1).float().cpu().numpy()


def _levelled(samples: np.ndarray) -> np.ndarray:
    """A recording's gain says nothing about the speaker."""
    return samples * (LOUDNESS / max(float(np.sqrt(np.mean(samples**2))), 1e-5))


def _is_loop(text: str) -> bool:
    return len(text.encode()) > LOOP_COMPRESSION * len(zlib.compress(text.encode()))


def without_loop(tokens: list[int]) -> list[int]:
    """Keep the words before a phrase that repeats to the end, and that phrase once."""
    shortest = len(tokens)
    for period in range(1, len(tokens) // 2 + 1):
        end = len(tokens)
        while end > period and tokens[end - 1] == tokens[end - 1 - period]:
            end -= 1
        if len(tokens) - end >= period:
            shortest = min(shortest, end)
    return tokens[:shortest]


def _token_times(attention: np.ndarray) -> np.ndarray:
    """When each row starts, on the path through rows and frames that gathers most attention."""
    attention = (attention - attention.mean(1, keepdims=True)) / (
        attention.std(1, keepdims=True) + 1e-9
    )
    gains = median_filter(attention, (1, 1, 7)).mean(0)
    # best[f] is the gain of the best path that has used f frames for the rows so far.
    totals = np.pad(gains.cumsum(1), ((0, 0), (1, 0)))
    best, entries = totals[0], []
    for total in totals[1:]:
        entries.append(best - total)
        best = total + np.maximum.accumulate(entries[-1])
    starts = [gains.shape[1]]
    for entry in reversed(entries):
        starts.append(int(entry[: starts[-1] + 1].argmax()))
    return np.array([0, *starts[:0:-1]]) * FRAME_SECONDS
