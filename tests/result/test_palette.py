import cv2
import numpy as np

from intrinsic_gs_ns.result.palette import HIGHLIGHT, palette


def test_no_label_looks_like_the_selection():
    colours = np.vstack([HIGHLIGHT, palette(5000)]).astype(np.float32) / 255
    highlight, *labels = cv2.cvtColor(colours[None], cv2.COLOR_RGB2Lab)[0]
    assert np.linalg.norm(labels - highlight, axis=1).min() > 25
