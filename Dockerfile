# The image of a `Runner`. It holds no project and no schedule, so one serves every stack.
FROM python:3.11-slim
COPY pyproject.toml README.md LICENSE /source/
COPY components /source/components
RUN pip install --no-cache-dir '/source[notify]' && rm -r /source
USER 65532:65532
ENTRYPOINT ["tidescale"]
CMD ["watch", "--published"]
