from agent3d_ros.navigation.recognition.remote_models import RemoteModels, run_model  # noqa: F401  FORWARD
