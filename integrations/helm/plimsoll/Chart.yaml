apiVersion: v2
name: plimsoll
description: Advised requests and limits for a cluster's containers, as Prometheus metrics. It only reads.
version: 0.1.0
appVersion: "0.1.0"
