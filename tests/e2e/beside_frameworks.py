"""Run by test_frameworks.py where PyTorch and JAX are. Usage: all|coexist PHOTOS MODULE..."""

import importlib
import io
import sys
from pathlib import Path

STEPS = "resize([16, 16]), normalize(imagenet)"


def coexist(photos, *modules):
    """After the imports in this order, each library decodes and multiplies."""
    for name in modules:
        importlib.import_module(name)
    import cv2
    import numpy as np
    import torch
    import torchvision
    from PIL import Image

    import pixmill

    dataset = pixmill.Dataset(photos)
    for index, (ours, _) in enumerate(dataset):
        file = bytearray(Path(photos, dataset.info(index).name).read_bytes())
        theirs = [
            Image.open(io.BytesIO(file)),
            cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR)[..., ::-1],
            torchvision.io.decode_image(torch.frombuffer(file, dtype=torch.uint8)).permute(1, 2, 0),
        ]
        assert all(np.array_equal(ours, np.asarray(image)) for image in theirs)
    for images, _ in pixmill.Loader(dataset, STEPS, batch_size=4, output="torch"):
        rows = images.flatten(1)
        assert np.allclose(rows @ rows.T, rows.numpy() @ rows.numpy().T, atol=0.01)


def share_memory(photos):
    import jax
    import numpy as np
    import torch

    import pixmill

    loader = pixmill.Loader(photos, STEPS, batch_size=1)
    held, copies = [], []
    for images, _ in loader:
        tensor, array = torch.from_dlpack(images), jax.dlpack.from_dlpack(images)
        assert tensor.data_ptr() == array.unsafe_buffer_pointer() == images.ctypes.data
        held.append(array if len(held) % 2 else tensor)
        copies.append(images.copy())
    loader.set_epoch(5)
    list(loader)
    loader.close()
    assert all(np.array_equal(a, b) for a, b in zip(held, copies, strict=True))

    loader = pixmill.Loader(photos, STEPS, batch_size=1, threads=1, output="torch")
    addresses = {images.data_ptr() for _ in range(3) for images, _ in loader}
    assert len(addresses) <= 5 and not next(iter(loader))[0].untyped_storage().resizable()
    ((halves, labels),) = pixmill.Loader(photos, STEPS, dtype="bfloat16", output="torch")
    assert labels.dtype == torch.int64
    assert torch.equal(halves, torch.from_numpy(np.concatenate(copies)).bfloat16())


def in_a_data_loader(photos):
    import torch
    from torch.utils.data import DataLoader
    from torchvision import transforms as T
    from torchvision.datasets import ImageFolder

    import pixmill

    steps = T.Compose([T.Resize((16, 16)), T.ToTensor()])
    ours, theirs = pixmill.Dataset(photos, steps, output="pil"), ImageFolder(photos, steps)
    assert (ours.class_to_idx, ours.targets) == (theirs.class_to_idx, theirs.targets)
    (expected,) = DataLoader(theirs, 12)
    running = pixmill.Loader(photos, STEPS)
    for start in ("fork", "spawn"):
        (batch,) = DataLoader(ours, 12, num_workers=1, multiprocessing_context=start)
        assert all(map(torch.equal, batch, expected))
    assert len(list(running)) == 1


if __name__ == "__main__":
    checks, photos, *modules = sys.argv[1:]
    coexist(photos, *modules)
    if checks == "all":
        in_a_data_loader(photos)
        share_memory(photos)
    print("passed")
