"""Complex numbers, Fourier transforms and spectrograms."""

import torch
from torch import view_as_complex  # noqa: F401 (the cases use it)
from torchaudio.functional import melscale_fbanks  # noqa: F401
from torchaudio.transforms import MelSpectrogram  # noqa: F401

from .case import Case, Frozen, rand, randn

STFT = "torch.stft(x, {}, return_complex=True).mT"
ISTFT = "torch.istft(view_as_complex(z).mT, {})"
AXES = torch.tensor([[0.0, 0], [2, 0], [0, -3], [-1, 0]])

CASES = [
    Case("complex multiply", "view_as_complex(a) * view_as_complex(b)", a=randn(3, 5, 2), b=randn(5, 2)).timed(
        "rows cols//2 2", "cols//2 2", gaps=True
    ),
    Case("complex magnitude", "view_as_complex(z).abs()", z=randn(3, 5, 2)).timed("rows cols//2 2", gaps=True),
    Case("complex magnitude: the origin and the axes", "view_as_complex(z).abs()", z=AXES),
    Case("complex phase", "view_as_complex(z).angle()", z=randn(3, 5, 2)).timed("rows cols//2 2", gaps=True),
    Case("complex phase: the origin and the axes", "view_as_complex(z).angle()", z=AXES),
    Case("complex from polar", "torch.polar(r, angle)", r=rand(3, 5, lo=0.1, hi=3), angle=randn(5, std=2)).timed(
        "rows cols//2"
    ),
    Case("FFT", "torch.fft.fft(view_as_complex(z))", z=randn(4, 24, 2)).timed("frames points 2", gaps=True),
    Case("FFT: a prime length", "torch.fft.fft(view_as_complex(z))", z=randn(37, 2)).timed(
        "frames//2 prime 2", gaps=True
    ),
    Case("inverse FFT", "torch.fft.ifft(view_as_complex(z))", z=randn(4, 20, 2)).timed("frames points 2", gaps=True),
    Case("real FFT", "torch.fft.rfft(x)", x=randn(5, 32)).timed("frames points"),
    Case("real FFT: an odd length", "torch.fft.rfft(x)", x=randn(2, 15)),
    Case("inverse real FFT", "torch.fft.irfft(view_as_complex(z), n)", z=randn(3, 9, 2), n=16).timed(
        "frames points//2+1 2", "points", gaps=True
    ),
    Case("inverse real FFT: an odd length", "torch.fft.irfft(view_as_complex(z), 17)", z=randn(2, 9, 2)),
    Case("STFT", STFT.format("n, hop, window=window"), x=randn(2, 43), window=Frozen(rand(16)), n=16, hop=5).timed(
        "n frames*points//4+points", "points", "points", "points//4", gaps=True
    ),
    Case("STFT: defaults", STFT.format("12, window=torch.ones(12)"), x=randn(25)),
    Case(
        "STFT: uncentred and normalised, with a short window",
        STFT.format("20, 7, 13, window, center=False, normalized=True"),
        x=randn(2, 50),
        window=Frozen(rand(13)),
    ),
    Case("STFT: an odd length", STFT.format("9, 4, window=torch.ones(9), normalized=True"), x=randn(30)),
    Case(
        "inverse STFT",
        ISTFT.format("n, hop, window=window, length=length"),
        z=randn(2, 6, 9, 2),
        window=Frozen(rand(16, lo=0.2)),
        n=16,
        hop=5,
        length=27,
    ).timed("1 frames points//2+1 2", "points", "points", "points//4", "(frames-1)*points//4", gaps=True),
    Case("inverse STFT: defaults", ISTFT.format("9, window=torch.ones(9)"), z=randn(5, 5, 2)),
    Case(
        "inverse STFT: uncentred and normalised, past the last frame",
        "F.pad(" + ISTFT.format("8, 3, window=torch.ones(8), center=False, normalized=True") + ", (0, 3))",
        z=randn(4, 5, 2),
    ),
    Case(
        "inverse STFT: samples that no window reaches",
        "F.pad(torch.fft.irfft(view_as_complex(z))[:, 2:6] / window, (2, 2)).flatten()",
        z=randn(3, 5, 2),
        window=Frozen(rand(4, lo=0.5)),
    ),
    Case("windows and mel spectrogram", "MelSpectrogram(16000, n, n_mels=mels)(x)", x=randn(2, 80), n=32, mels=4).timed(
        "n frames*points//4+points",
        "points",
        "min(points//4,80)",
        gaps=True,
        native="z = torch.stft(x, n, n // 2, window=torch.hann_window(n), return_complex=True).mT\n"
        "((z.real.square() + z.imag.square()) @ melscale_fbanks(n // 2 + 1, 0, 8000, mels, 16000)).mT",
    ),
    Case(
        "windows and mel spectrogram: Slaney's, of magnitudes",
        "MelSpectrogram(16000, 40, 30, 11, 200, 7000, n_mels=5, window_fn=torch.hamming_window, power=1,\n"
        "    norm='slaney', mel_scale='slaney')(x)",
        x=randn(70),
    ),
    Case(
        "windows and mel spectrogram: the windows",
        "torch.hann_window(10), torch.hann_window(9, False), torch.hamming_window(8, False), torch.hann_window(1)",
        like=Frozen(randn(1)),
    ),
]
