version: 1
summary: .NET's packages on nuget.org
offer: {files: ["*.sln", "*.slnx", "*.csproj", "*.fsproj"]}
read:
  - GET HEAD api.nuget.org
  - GET HEAD www.nuget.org/api/v2/**
  - GET HEAD azuresearch-usnc.nuget.org
  - GET HEAD azuresearch-ussc.nuget.org
downloads:
  - globalcdn.nuget.org
write:
  - PUT www.nuget.org/api/v2/package/**
  - PUT www.nuget.org/api/v2/symbolpackage/**
  # This unlists a version, which stays installable.
  - DELETE www.nuget.org/api/v2/package/*/*
logins:
  - www.nuget.org/api/v2/token/**
  - www.nuget.org/api/v2/package/create-verification-key/**
mirror:
  read: [GET HEAD /**]
  write: [PUT /**]
secrets:
  NUGET_API_KEY:
    to: [www.nuget.org/api/v2/**]
    in: [header:X-NuGet-ApiKey]
    shape: oy2<43 alphanumeric>
    with_own_to: if_used
