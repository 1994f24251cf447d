# From the top of the project: docker build -f deploy/Dockerfile -t autoscaler:0.1.0 .
FROM debian:12-slim AS build
RUN apt-get update && apt-get install --yes --no-install-recommends make
COPY . /src
WORKDIR /src
RUN make && scripts/image-root build/autoscaler /image

FROM scratch
COPY --from=build /image /
ENV PATH=/usr/bin
USER 65532:65532
WORKDIR /
EXPOSE 8085
CMD ["/cluster-autoscaler"]
