"""The twin of the model in examples/pronounce."""

from torch import nn


class Pronouncer(nn.Module):
    def __init__(self, letters, phonemes, embedding, window, hidden, framesPerLetter):
        super().__init__()
        self.window = window
        self.phonemes = phonemes
        self.embedding = nn.Embedding(letters, embedding)
        self.layers = nn.Sequential(
            nn.Linear(window * embedding, hidden),
            nn.ReLU(),
            nn.Linear(hidden, hidden),
            nn.ReLU(),
            nn.Linear(hidden, framesPerLetter * phonemes),
        )

    def forward(self, letters):
        windows = self.embedding(letters.unfold(1, self.window, 1)).flatten(2)
        return self.layers(windows).view(len(letters), -1, self.phonemes).log_softmax(2).transpose(0, 1)

    def loss(self, letters, targets, target_lengths):
        log_probs = self(letters)
        frame_counts = [len(log_probs)] * len(target_lengths)
        return nn.functional.ctc_loss(log_probs, targets, frame_counts, target_lengths, zero_infinity=True)
