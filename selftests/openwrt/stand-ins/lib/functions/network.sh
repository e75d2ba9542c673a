# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# Stands in for netifd. An interface is up if a file of its name holds its device's name.

# network_get_device VARIABLE INTERFACE
network_get_device() {
	read -r "${1?}" 2>/dev/null <"/var/run/interface.$2"
}
