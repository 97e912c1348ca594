import pytest
from splat_files import random_gaussians

from intrinsic_gs_ns import DefaultSettings, InputError, PaperSettings, Scene
from intrinsic_gs_ns.methods.registry import refuse_idle_settings

STILL, MOVING = Scene(random_gaussians()), Scene(random_gaussians(), motion=object())


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (
            PaperSettings(solver="spectral", iterations=5),
            "iterations has no effect while the solver is spectral",
        ),
        (PaperSettings(motion=False, merge=False, static_threshold=1), "motion and merge are off"),
        (PaperSettings(spectral_dimensions=3), "the solver is leiden"),
    ],
)
def test_a_setting_that_others_make_idle_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        refuse_idle_settings(settings)


@pytest.mark.parametrize(
    "settings", [DefaultSettings(motion=False), PaperSettings(time_steps=5), PaperSettings(merge_groups=2)]
)
def test_a_setting_of_motion_needs_a_4d_scene(settings):
    refuse_idle_settings(settings, MOVING)
    with pytest.raises(InputError, match="the scene is not 4D"):
        refuse_idle_settings(settings, STILL)
