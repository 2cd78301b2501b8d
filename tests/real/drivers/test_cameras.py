import sys
from types import SimpleNamespace

import numpy as np
import pytest
from small_worlds import HangingCamera, SmallPictures

from assets.errors import InputError
from real.clock import LockstepClock
from real.device import Fault
from real.drivers import stream as stream_module
from real.drivers.camera import CameraDevice
from real.drivers.realsense import RealSenseSection, import_realsense
from real.drivers.stream import Lens
from real.drivers.usb_camera import UsbCameraSection
from real.drivers.zed import ZedSection
from real.emulators.camera_libraries import SoftwareRealSense
from tests.device_bench import bench

cv2 = pytest.importorskip("cv2")

TABLES = {
    "realsense": {"kind": "realsense", "serial": "0"},
    "zed": {"kind": "zed", "serial": "0", "depth": True},
    "usb": {"kind": "usb-camera", "path": "unplugged"},
}
RNG = np.random.default_rng(0)
COLOUR, DEPTH = RNG.integers(0, 256, (64, 96, 3), np.uint8), RNG.uniform(0.3, 1.5, (64, 96))
DEPTH[:4] = 0.0
LENS = Lens((80.0, 80.0, 47.5, 31.5))


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    with bench(tmp_path_factory.mktemp("cell"), TABLES, 7, SmallPictures) as take:
        yield take


@pytest.fixture
def rs():
    try:
        return import_realsense()
    except InputError as error:
        pytest.skip(str(error))


def still_feed(depth):
    return SimpleNamespace(fetch=lambda: True, last={"colour": COLOUR, "depth": depth})


@pytest.mark.parametrize("kind", TABLES)
def test_pictures_are_the_newest_in_rgb_and_metres(take, kind):
    rig = take(kind)
    with rig.driver() as camera:
        for shift in range(3):
            rig.set("colour", np.roll(COLOUR, shift))
            rig.set("depth", np.roll(DEPTH, shift))
            rig.clock.sleep(0.3)
            frame = camera.read()
            assert (frame["colour"] == np.roll(COLOUR, shift)).all()
            if kind != "usb":
                assert frame["depth"].dtype == np.float32
                assert frame["depth"] == pytest.approx(np.roll(DEPTH, shift), abs=6e-5)
        assert camera.camera().intrinsics.tolist() == [[80, 80, 48, 32]]


def test_frames_that_stop_are_never_shown_as_new(take):
    rig = take("realsense")
    with CameraDevice(rig.name, rig.section, rig.clock, rig.entry) as camera:
        rig.clock.sleep(0.1)
        camera.read()
        rig.emulator.silence()
        rig.clock.sleep(0.16)
        with pytest.raises(Fault, match="no new sample"):
            camera.read()
        rig.emulator.silence(False)
        camera.recover()
        camera.read()


def test_a_camera_that_hangs_and_then_will_not_stop_holds_up_nothing(monkeypatch, caplog):
    monkeypatch.setattr(stream_module, "_ANSWERING", 0.3)
    clock = LockstepClock(lambda time: ())
    with HangingCamera(kind="hanging", size=(4, 4)).open("head", clock, {}) as camera:
        clock.patience = lambda seconds: seconds
        clock.sleep(0.05)
        with pytest.raises(Fault, match="head: capture has failed"):
            camera.read()
    assert "did not stop" in caplog.text


def test_a_crop_keeps_points_on_their_pixels(take):
    rig = take("usb")
    rig.set("colour", COLOUR)
    point = np.array([[[0.05, 0.3, 0.0]]])
    with rig.driver() as whole, rig.driver(crop=(20, 10, 50, 40)) as part:
        assert (part.read()["colour"] == COLOUR[10:50, 20:70]).all()
        shift = whole.camera().project(point)[0] - part.camera().project(point)[0]
        assert shift.ravel() == pytest.approx([20, 10])


def test_distortion_is_taken_out(take):
    rig, lens = take("usb"), Lens(LENS.intrinsics, (-0.3, 0.1, 0.0, 0.0, 0.0))
    ray = np.array([[0.5, 0.3, 1.0]])
    seen = cv2.projectPoints(ray, np.zeros(3), np.zeros(3), lens.matrix, lens.distortion)[0].ravel()
    distances = np.hypot(*(np.indices((64, 96))[::-1] - seen[:, None, None]))
    rig.set("colour", np.dstack(3 * [255 * np.exp(-(distances**2) / 4)]).astype(np.uint8))
    with rig.driver(rig.entry | {"lens": lens}) as camera:
        weights = camera.read()["colour"][..., 0]
    centre = [np.average(axis, weights=weights) for axis in np.indices((64, 96))[::-1]]
    assert centre == pytest.approx([87.5, 55.5], abs=0.3)


def test_a_calibration_of_another_size_or_none_is_refused(take):
    rig = take("zed")
    with pytest.raises(Fault, match="calibrated at the size"):
        rig.driver(rig.entry | {"size": (1280, 720)})
    with rig.driver({}) as camera, pytest.raises(Fault, match=r"real\.calibrate camera"):
        camera.camera()


@pytest.mark.parametrize("unit", [1e-4, 1e-3])
def test_the_depth_unit_is_asked_of_the_realsense(rs, unit):
    section = RealSenseSection(kind="realsense", serial="0", size=(96, 64))
    stream = SoftwareRealSense(still_feed(DEPTH), section, LENS, unit)
    assert stream.capture(5.0)["depth"] == pytest.approx(DEPTH, abs=0.6 * unit)
    stream.close()
    assert not any(sensor.get_active_streams() for sensor in stream._device.sensors)


def test_realsense_depth_is_aligned_with_colour(rs):
    depth = np.zeros((64, 96))
    depth[20:40, 30:50] = 0.5
    section = RealSenseSection(kind="realsense", serial="0", size=(96, 64))
    stream = SoftwareRealSense(still_feed(depth), section, LENS, baseline=0.05)
    columns = np.nonzero(stream.capture(5.0)["depth"])[1]
    stream.close()
    assert columns.mean() == pytest.approx(39.5 + 80 * 0.05 / 0.5, abs=0.6)


def test_realsense_coefficients_mean_what_opencvs_do(rs):
    lens = Lens((400.0, 400.0, 320.0, 240.0), (-0.05, 0.06, 5e-4, 5e-4, -0.02))
    point, zero = np.array([0.5, -0.3, 1.0]), np.zeros(3)
    wanted = cv2.projectPoints(point[None], zero, zero, lens.matrix, lens.distortion)[0].ravel()
    for model in (rs.distortion.brown_conrady, rs.distortion.inverse_brown_conrady):
        intrinsics = rs.intrinsics()
        intrinsics.fx, intrinsics.fy, intrinsics.ppx, intrinsics.ppy = lens.intrinsics
        intrinsics.model, intrinsics.coeffs = model, lens.distortion
        assert rs.rs2_project_point_to_pixel(intrinsics, point) == pytest.approx(wanted, abs=0.05)


def test_pypis_pyzed_is_recognised(tmp_path, monkeypatch):
    (tmp_path / "pyzed.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("pyzed", "pyzed.sl"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    with pytest.raises(Fault, match=r"PyPI's.*get_python_api\.py"):
        ZedSection(kind="zed", serial="1").stream()
    del sys.modules["pyzed"]


def test_opencv_reads_a_video_as_a_camera_until_it_ends(tmp_path):
    path = str(tmp_path / "camera.avi")
    writer = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"MJPG"), 30, (96, 64))
    for _ in range(5):
        writer.write(np.full((64, 96, 3), (200, 100, 20), np.uint8))
    writer.release()
    clock = LockstepClock(lambda time: ())

    def camera(**settings):
        return UsbCameraSection(kind="usb-camera", **settings).open("wrist", clock, {})

    with camera(path=path, size=(96, 64)) as wrist:
        assert wrist.read()["colour"][9, 9] == pytest.approx([20, 100, 200], abs=4)
        clock.sleep(0.3)
        with pytest.raises(Fault, match="no new sample"):
            wrist.read()
    with pytest.raises(Fault, match=r"pictures of \(96, 64\)"), camera(path=path):
        pass
    with pytest.raises(Fault, match="wrist: cannot open"), camera(path=str(tmp_path / "none")):
        pass
