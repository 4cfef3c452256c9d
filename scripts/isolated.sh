#!/usr/bin/env bash
# Run a command so that its traffic reaches no robot or cluster: in a network namespace of its own where one can be made.
set -euo pipefail
# Namespaces still share /dev/shm, which DDS uses. So each command holds a domain of its own.
for domain in $(shuf -i 1-100); do
    exec 9>"${TMPDIR:-/tmp}/agent3d-$UID-domain-$domain.lock"
    if flock --nonblock 9; then break; fi
done
export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST ROS_DOMAIN_ID=$domain
export GZ_IP=127.0.0.1 GZ_PARTITION=test-$$
unset ROS_STATIC_PEERS ROS_DISCOVERY_SERVER GZ_RELAY
[[ ${ROS_DISTRO:-} != humble ]] || export ROS_LOCALHOST_ONLY=1

for unshare in "unshare --net" "unshare --net --map-root-user"; do
    if $unshare ip link set lo up 2>/dev/null; then
        # Gazebo finds its peers by multicast.
        exec $unshare bash -c 'ip link set lo up multicast on && ip route add 224.0.0.0/4 dev lo && exec "$@"' isolated "$@"
    fi
done
echo "No network namespace can be made here; ROS discovery is limited to this machine instead." >&2
exec "$@"
