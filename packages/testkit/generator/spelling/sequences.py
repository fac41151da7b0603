"""Attention, transformers and recurrent modules."""

import torch
from torch.nn.utils import rnn


def pad_packed_sequence(sequence, **options):
    """Sconce gives the lengths as numbers."""
    padded, lengths = rnn.pad_packed_sequence(sequence, **options)
    return padded, lengths.tolist()


def packed_fields(padded, lengths, **options):
    """Sconce gives the batch sizes as numbers."""
    data, sizes, *indices = rnn.pack_padded_sequence(padded, lengths, **options)
    return data, sizes.tolist(), indices


def unpad_sequence(padded, lengths, **options):
    """PyTorch transposes its argument in place, and takes the lengths only as a tensor."""
    return rnn.unpad_sequence(padded.clone(), torch.as_tensor(lengths), **options)


TRANSLATIONS = {
    "forwardWithPackedInput": lambda module, *args: module(*args),
    "PackedSequence": lambda data, sizes, **indices: rnn.PackedSequence(data, torch.as_tensor(sizes), **indices),
    "packPaddedSequenceAsync": packed_fields,
    "padPackedSequence": pad_packed_sequence,
    "unpadSequence": unpad_sequence,
    "unpadSequenceAsync": unpad_sequence,
}
