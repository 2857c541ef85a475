"""Two ways to serve a SavedModel. Each yields `predict(signature, **arrays)`, which gives a dict of arrays."""

import ctypes
import subprocess
import tempfile
import time
from contextlib import contextmanager
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

import grpc
import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

LIBRARIES = [Path(tf.__file__).with_name(f"libtensorflow_{name}.so.2") for name in ("framework", "cc")]
STRING_SIZE = 24  # of a TF_TString


class Refused(Exception):
    pass


class Output(ctypes.Structure):
    _fields_ = (("operation", c_void_p), ("index", c_int))


@contextmanager
def c_loader(version):
    """The C++ loader and session that `tensorflow_model_server` is built on, with no Python in between."""
    library = [ctypes.CDLL(str(path)) for path in LIBRARIES][-1]

    def api(name, *arguments, result=c_void_p):
        function = getattr(library, f"TF_{name}")
        function.restype = result
        value = function(*arguments)
        return c_void_p(value) if result is c_void_p else value

    def checked(name, *arguments, result=c_void_p):
        status = api("NewStatus")
        value = api(name, *arguments, status, result=result)
        if api("GetCode", status, result=c_int):
            raise Refused(api("Message", status, result=c_char_p).decode())
        return value

    graph, tags = api("NewGraph"), (c_char_p * 1)(b"serve")
    session = checked("LoadSessionFromSavedModel", api("NewSessionOptions"), None, bytes(version), tags, 1, graph, None)
    signatures = SavedModel.FromString((version / "saved_model.pb").read_bytes()).meta_graphs[0].signature_def

    def ends(infos):
        names = [info.name.split(":") for info in infos]
        found = [Output(api("GraphOperationByName", graph, name.encode()), int(index)) for name, index in names]
        return (Output * len(found))(*found)

    def to_tensor(array, dtype):
        message = tf.make_tensor_proto(array, dtype).SerializeToString()
        tensor = api("AllocateTensor", tf.uint8.as_datatype_enum, None, 0, c_size_t(1))
        checked("TensorFromProto", api("NewBufferFromString", message, c_size_t(len(message))), tensor)
        return tensor

    def to_array(tensor):
        tensor = c_void_p(tensor)
        dtype, data = tf.as_dtype(api("TensorType", tensor, result=c_int)), api("TensorData", tensor).value
        shape = [api("Dim", tensor, axis, result=c_int64) for axis in range(api("NumDims", tensor, result=c_int))]
        size = api("TensorByteSize", tensor, result=c_size_t)
        if dtype != tf.string:
            return np.frombuffer(ctypes.string_at(data, size), dtype.as_numpy_dtype).reshape(shape)
        return np.array([to_bytes(c_void_p(data + at)) for at in range(0, size, STRING_SIZE)], object).reshape(shape)

    def to_bytes(string):
        return ctypes.string_at(api("StringGetDataPointer", string), api("StringGetSize", string, result=c_size_t))

    def predict(signature, **arrays):
        inputs, outputs = dict(signatures[signature].inputs), dict(signatures[signature].outputs)
        given = (c_void_p * len(inputs))(*(to_tensor(arrays[name], info.dtype) for name, info in inputs.items()))
        taken = (c_void_p * len(outputs))()
        feeds, fetches = (ends(inputs.values()), given, len(given)), (ends(outputs.values()), taken, len(taken))
        checked("SessionRun", session, None, *feeds, *fetches, None, 0, None)
        return dict(zip(outputs, map(to_array, taken), strict=True))

    yield predict
    checked("DeleteSession", session)


@contextmanager
def model_server(version, configs, batching):
    """`tensorflow_model_server` with the config files, on a socket file: its ports would be open to the network."""
    with tempfile.TemporaryDirectory() as folder:
        socket, models = Path(folder, "socket"), Path(folder, "models.config")
        models.write_text((configs / "models.config").read_text().replace("/models/pose", str(version.parent)))
        flags = ["--port=0", f"--grpc_socket_path={socket}", f"--model_config_file={models}"]
        if batching:
            flags += ["--enable_batching", f"--batching_parameters_file={configs / 'batching.config'}"]
        with subprocess.Popen(["tensorflow_model_server", *flags]) as process:
            try:
                deadline = time.monotonic() + 120
                while not socket.exists():  # it listens once the model is loaded and warm
                    assert process.poll() is None and time.monotonic() < deadline, "the server did not start"
                    time.sleep(0.1)
                with grpc.insecure_channel(f"unix:{socket}") as channel:
                    yield lambda signature, **arrays: _over_grpc(channel, signature, arrays)
            finally:
                process.kill()


def _over_grpc(channel, signature, arrays):
    request = PredictRequest(
        model_spec={"name": "pose", "signature_name": signature},
        inputs={name: tf.make_tensor_proto(array) for name, array in arrays.items()},
    )
    try:
        response = PredictionServiceStub(channel).Predict(request, timeout=60, wait_for_ready=True)
    except grpc.RpcError as error:
        raise Refused(error.details()) from None
    return {name: tf.make_ndarray(tensor) for name, tensor in response.outputs.items()}
