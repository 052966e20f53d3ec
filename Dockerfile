# rollcheck in an image, for CI systems and Jobs that run containers. Add your controller and its
# manifests on top. The control plane is downloaded at the first run, into $HOME/.cache/rollcheck.
ARG BUILDER=rust:1.95-bookworm
# It has git, for the controller's commit, and the certificates that downloads need.
ARG BASE=buildpack-deps:bookworm-scm

FROM ${BUILDER} AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /installed

FROM ${BASE}
COPY --from=build /installed/bin/rollcheck /usr/local/bin/rollcheck
RUN install -d -o 65532 -g 65532 /home/rollcheck
USER 65532:65532
ENV HOME=/home/rollcheck
WORKDIR /home/rollcheck
CMD ["rollcheck", "--help"]
