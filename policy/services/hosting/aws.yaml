version: 1
summary: one bucket or service of AWS, or of a store that speaks S3
mirror:
  read: [GET HEAD /**]
  write: [PUT POST PATCH DELETE /**]
  # MinIO makes new keys here, for a call that is signed like any other.
  logins: [/minio/admin/**]
secrets:
  # Nothing is swapped in these places. They are where someone else's key is refused.
  AWS_ACCESS_KEY_ID:
    in: &places
      - header:Authorization
      - header:X-Amz-Security-Token
      - query:X-Amz-Credential
      - query:X-Amz-Security-Token
      - query:AWSAccessKeyId
    shape: AKIA<16 base32>
  AWS_SECRET_ACCESS_KEY:
    in: *places
    shape: <40 alphanumeric>
  AWS_SESSION_TOKEN:
    in: *places
    shape: IQoJb3JpZ2luX2Vj<340 alphanumeric>
