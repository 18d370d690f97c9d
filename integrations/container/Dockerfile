# The program and the time zones, and nothing else. `build` beside this file makes the context.
FROM scratch
COPY root/ /
COPY --chown=65532:65532 empty/ /tmp/
COPY --chown=65532:65532 empty/ /work/
USER 65532:65532
WORKDIR /work
ENTRYPOINT ["/plimsoll"]
