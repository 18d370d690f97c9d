# shellcheck shell=bash
# Sourced by .ci/services. The tests open each report in Debian's Chromium, which needs one font to lay out text.

command -v chromium >/dev/null || apt_install chromium fonts-liberation
