# See docs/install.md. Both images must be the same release of Debian or Ubuntu.
ARG BASE=debian:12-slim
ARG BUILDER=$BASE

FROM $BUILDER AS build
WORKDIR /source
COPY . .
RUN scripts/package

FROM $BASE
COPY --from=build /source/build/packages/*.deb /tmp/
RUN apt-get update \
 && apt-get install -y --no-install-recommends /tmp/harken_*.deb libvulkan1 \
 && rm -rf /var/lib/apt/lists/* /tmp/harken_*.deb \
 && useradd --system harken \
 && install -d -o harken /cache
USER harken
ENV XDG_CACHE_HOME=/cache
VOLUME /cache
EXPOSE 8000
ENTRYPOINT ["harken"]
CMD ["serve", "--host", "0.0.0.0"]
