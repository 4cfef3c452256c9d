# The stamp of the newest frame in the published map.
builtin_interfaces/Time mapped_until
# Nothing up to this stamp is still waiting to be labelled.
builtin_interfaces/Time labelled_until
uint64 frames_fused
uint32 keyframes
uint32 keyframes_labelled
uint32 points
# True until the frames are shown to fit the stored map that was loaded.
bool frames_kept_apart
